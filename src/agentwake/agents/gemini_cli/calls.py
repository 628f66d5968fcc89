"""What Gemini CLI's tools do, and how a call of one ended."""

import re
from typing import Any

from agentwake.agents.decoding import head_of, text_of, value_of
from agentwake.agents.gemini_cli.rows import Call, Part, ToolOutput, parts_of
from agentwake.agents.tools import describe
from agentwake.model import Action, Outcome, ToolCall

ACTIONS: dict[str, Action] = {
    "run_shell_command": "shell",
    **dict.fromkeys(("read_file", "read_many_files"), "read"),
    **dict.fromkeys(("write_file", "replace"), "write"),
    **dict.fromkeys(("glob", "grep_search", "search_file_content", "list_directory"), "search"),
    **dict.fromkeys(("web_fetch", "google_web_search"), "fetch"),
    **dict.fromkeys(("invoke_agent", "delegate_to_agent", "codebase_investigator"), "delegate"),
    **dict.fromkeys(("cli_help", "generalist"), "delegate"),
}

# A tool's own name is ambiguous or bare, so the server is taken from its label.
_MCP_LABEL = re.compile(r" \((.+) MCP Server\)$")
_REFUSAL = re.compile(rb"User denied|User did not allow|denied by policy|execution blocked")
# Only the status lines may follow, so that the output's own words cannot match.
_EXIT_LINE = re.compile(
    rb"\\nExit Code: -?[1-9]\d*(?:\\n(?:Signal|Background PIDs|Process Group PGID): [^\\]*)*"
    rb'(?:\\n</untrusted_context>)?"$'
)
_URL = re.compile(r"""https?://[^\s"'<>]*[^\s"'<>.,;)]""")


def call_of(call: Call, key: str, time: int | None, *, content: bool) -> ToolCall:
    name, label = call.name or "unknown", _MCP_LABEL.search(call.display_name or "")
    action = "mcp" if label else ACTIONS.get(name, "other")
    event = ToolCall(key, time, name, action, mcp_server=label and label[1], call_id=call.id)
    if content and isinstance(arguments := describe(event, value_of(call.args)).arguments, dict):
        if name == "web_fetch" and (url := _URL.search(text_of(arguments.get("prompt")))):
            event.url = event.url or url[0]
        elif name == "read_many_files":
            event.paths += tuple(text_of(arguments.get("include")).splitlines())
    return event


def outcome_of(call: Call) -> Outcome | None:
    """`None` while the call has not ended."""
    response = _response(call)
    if call.status == "success":
        return "failed" if _EXIT_LINE.search(memoryview(response.output)[-400:]) else "ok"
    if call.status in ("error", "cancelled"):
        return "denied" if _REFUSAL.search(head_of(response.error, 100)) else "failed"
    return None


def output_of(call: Call) -> Any:
    response = _response(call)
    output = value_of(response.error) or value_of(response.output)
    if isinstance(output, str):
        return output.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    return output


def _response(call: Call) -> ToolOutput:
    for part in parts_of(call.result):
        if isinstance(part, Part) and part.function_response:
            return part.function_response.response
    return ToolOutput()
