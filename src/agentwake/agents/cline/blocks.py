"""Messages and tool calls, which both of Cline's layouts shape like Anthropic's."""

from typing import Any

from msgspec import Raw, Struct, field

from agentwake.agents.decoding import ABSENT, parsed
from agentwake.agents.tools import describe
from agentwake.model import Action, Tokens, ToolCall

_NAMES: dict[Action, str] = {
    "shell": "execute_command run_commands",
    "read": "read_file read_files",
    "write": "write_to_file replace_in_file editor apply_patch apply_diff insert_content edit"
    " search_and_replace search_replace edit_file delete_file new_rule",
    "search": "search_files list_files list_code_definition_names search_codebase codebase_search",
    "fetch": "web_fetch web_search fetch_web_content browser_action",
    "mcp": "use_mcp_tool access_mcp_resource",
    "delegate": "use_subagents spawn_agent new_task team_spawn_teammate team_run_task",
    "other": "attempt_completion ask_followup_question plan_mode_respond act_mode_respond condense"
    " summarize_task report_bug load_mcp_documentation use_skill generate_explanation switch_mode"
    " fetch_instructions update_todo_list run_slash_command generate_image",
}
ACTIONS = {name: action for action, names in _NAMES.items() for name in names.split()}


class Block(Struct):
    type: str = ""
    text: str = ""
    thinking: Raw = ABSENT
    id: str | None = None
    name: str | None = None
    input: Raw = ABSENT
    tool_use_id: str | None = None
    content: Raw = ABSENT
    is_error: bool | None = None


class ModelInfo(Struct, rename="camel"):
    id: str | None = None
    model_id: str | None = None
    provider_id: str | None = None


class ApiMessage(Struct, rename="camel"):
    role: str = ""
    ts: float | None = None
    content: str | list[Block] = ""
    model_info: ModelInfo = field(default_factory=ModelInfo)

    @property
    def blocks(self) -> list[Block]:
        return [Block("text", self.content)] if isinstance(self.content, str) else self.content


def tokens_of(
    input: int | None, output: int | None, read: int | None, write: int | None, *, with_cache: bool
) -> Tokens:
    """`with_cache` says that `input` includes the cache. Less input than cache cannot."""
    cached = (read or 0) + (write or 0)
    if with_cache and input is not None and input >= cached:
        input -= cached
    return Tokens(input, output, read, write)


def call_of(key: str, time: int | None, name: str, arguments: Any, response: str) -> ToolCall:
    call = ToolCall(key, time, name, ACTIONS.get(name, "other"), response=response)
    if call.action == "mcp" and isinstance(arguments, dict):
        server = arguments.get("server_name")
        call.mcp_server = server if isinstance(server, str) else None
        describe(call, parsed(arguments.get("arguments")))
        call.arguments = arguments
        return call
    # Cline calls an MCP tool `<server>__<tool>`, and Roo Code `mcp--<server>--<tool>`.
    server, found, _ = name.removeprefix("mcp--").partition("--" if "--" in name else "__")
    if found and server:
        call.action, call.mcp_server = "mcp", server
    return describe(call, arguments)
