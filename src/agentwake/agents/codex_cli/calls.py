"""What Codex's tool calls do, and how they ended."""

import re

from msgspec import Raw, json

from agentwake.agents.codex_cli.rows import Details, Item
from agentwake.agents.decoding import head_of, parsed, text_of, value_of
from agentwake.agents.tools import describe, mcp_server_of, patched_paths, shell_text
from agentwake.model import Action, Outcome, ToolCall, ToolStep

SCRIPT_TOOL = "exec"
ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("shell", "shell_command", "exec_command", "local_shell"), "shell"),
    "write_stdin": "shell",
    "apply_patch": "write",
    "view_image": "read",
    "read_file": "read",
    "list_dir": "search",
    "grep_files": "search",
    "web_search": "fetch",
    "spawn_agent": "delegate",
}
ITEM_OUTCOMES: dict[str | None, Outcome] = {"failed": "failed", "declined": "denied"}

_SCRIPT_SERVER = re.compile(rb"tools\.mcp__(\w+?)__")
_SCRIPT_COMMAND = re.compile(
    r"""\b(?:cmd|command)["']?\s*:\s*(?:"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)'|`([^`]*+)`)"""
)
_SCRIPT_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
# The status lines come before any output, so that the output's own words cannot match.
_EXIT_LINE = re.compile(
    rb'"(?:(?:Chunk ID|Wall time|Command): .*?\\n)*?(?:Process exited with code|Exit code:) (-?\d+)'
)
_EXIT_METADATA = re.compile(rb'metadata\\":\s*\{\\"exit_code\\":\s*(-?\d+)')
_REFUSAL = re.compile(rb"Rejected\(|rejected by (?:the )?user|patch rejected|command rejected")
_FAILURE = re.compile(
    rb'(?:\[\{.{,40}"text":\s*)?"(?:Script failed|aborted|failed |execution error|unsupported call'
    rb"|\w+ (?:verification )?failed|tool call error|err: )"
)


def classify(call: ToolCall, arguments: Raw, namespace: str | None) -> None:
    """Set the action and the MCP server, without decoding the arguments."""
    if call.name == SCRIPT_TOOL:
        script = bytes(arguments)
        if server := _SCRIPT_SERVER.search(script):
            call.action, call.mcp_server = "mcp", server[1].decode()
        if b"tools.apply_patch" in script:
            call.action = "write"
        if b"tools.exec_command" in script or b"tools.shell" in script:
            call.action = "shell"
    elif server_name := mcp_server_of(namespace or call.name):
        call.action, call.mcp_server = "mcp", server_name
    elif call.name == "shell" and b'[\\"apply_patch\\"' in head_of(arguments, 40):
        call.action = "write"
    else:
        call.action = ACTIONS.get(call.name, "other")


def add_arguments(call: ToolCall, arguments: Raw) -> None:
    value = parsed(value_of(arguments))
    describe(call, value)
    if call.name == SCRIPT_TOOL and isinstance(value, str):
        # Only literal commands can be read off a script; its steps have all that really ran.
        commands = ("".join(groups) for groups in _SCRIPT_COMMAND.findall(value))
        call.command = "\n".join(map(_unescaped, commands)) or None
        call.paths = patched_paths(_unescaped(value).replace("*** ", "\n*** "))
    elif call.name == "write_stdin" and isinstance(value, dict):
        call.command = text_of(value.get("chars")) or None
    elif call.name == "shell" and call.action == "write" and isinstance(value, dict):
        call.paths = patched_paths(text_of(value.get("command")))


def _unescaped(literal: str) -> str:
    return _SCRIPT_ESCAPE.sub(lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), literal)


def outcome_of(output: Raw) -> Outcome:
    """An output has no error flag, only these wordings."""
    head = head_of(output)
    status = _EXIT_LINE.match(head) or _EXIT_METADATA.search(bytes(memoryview(output)[-120:]))
    if status:
        return "ok" if status[1] == b"0" else "failed"
    is_failure = _FAILURE.match(head)
    if _REFUSAL.search(head) and (is_failure or b"Output:" not in head):
        return "denied"
    return "failed" if is_failure else "ok"


def item_outcome(item: Item) -> Outcome:
    return ITEM_OUTCOMES.get(item.status) or ("failed" if item.exit_code else "ok")


def patched(call_id: str | None, status: str | None, details: Details) -> Item:
    """A legacy `patch_apply_end` as the item that took its place."""
    status = "failed" if details.success is False else status
    return Item("FileChange", call_id, status=status, changes=details.changes)


def mcp_called(call_id: str | None, details: Details) -> Item:
    """The same for `mcp_tool_call_end`."""
    item = details.invocation or Item()
    item.type, item.id, item.result = "McpToolCall", call_id, Raw(json.encode(details.result))
    answer = details.result.get("Ok") if isinstance(details.result, dict) else None
    if not isinstance(answer, dict) or answer.get("isError"):
        item.status = "failed"
    return item


def step_of(item: Item, key: str, time: int | None, call: str | None) -> ToolStep:
    step = ToolStep(key, time, "shell", call, "exec_command", outcome=item_outcome(item))
    if item.type == "CommandExecution":
        step.command, step.output = shell_text(item.command), value_of(item.aggregated_output)
    elif item.type == "FileChange":
        step.action, step.name, step.arguments = "write", "apply_patch", value_of(item.changes)
        step.paths = tuple(step.arguments) if isinstance(step.arguments, dict) else ()
    else:
        step.action, step.name, step.mcp_server = "mcp", item.tool, item.server
        describe(step, value_of(item.arguments)).output = value_of(item.result)
    return step
