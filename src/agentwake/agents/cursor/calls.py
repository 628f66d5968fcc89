"""Cursor's tools, under the names of the editor and of the transcripts."""

from typing import Any

from agentwake.agents.decoding import parsed, text_of
from agentwake.agents.tools import describe, plain_path
from agentwake.model import Action, ToolCall

_NAMES: dict[Action, str] = {
    "shell": "Shell run_terminal_cmd run_terminal_command",
    "read": "Read ReadFile read_file",
    "write": "Write Edit StrReplace MultiEdit Delete ApplyPatch EditNotebook apply_patch write"
    " edit_file search_replace delete_file",
    "search": "Grep Glob LS rg SemanticSearch grep grep_search ripgrep_raw_search codebase_search"
    " semantic_search_full file_search glob_file_search list_dir",
    "fetch": "WebFetch WebSearch web_fetch web_search",
    "mcp": "CallMcpTool CallDynamicTool FetchMcpResource",
    "delegate": "Task Subagent task",
}
ACTIONS = {name: action for action, names in _NAMES.items() for name in names.split()}
_SERVER_NAMES = ("server", "namespace", "providerIdentifier", "serverName")
_PATH_NAMES = ("targetFile", "relativeWorkspacePath", "target_directory", "targetDirectory")


def call_of(key: str, time: int | None, name: str, arguments: Any, response: str) -> ToolCall:
    action = ACTIONS.get(name.removesuffix("_v2"), "other")
    call = ToolCall(key, time, name, action, response=response)
    fields = arguments if isinstance(arguments, dict) else {}
    if action == "mcp" or name.startswith(("mcp-", "mcp_")):
        call.action, call.mcp_server = "mcp", _server(name, fields)
        describe(call, parsed(fields.get("arguments") or fields.get("args") or fields))
        call.arguments = arguments
        return call
    describe(call, arguments)
    if not call.paths and action in ("read", "write", "search"):
        paths = (text_of(fields.get(name)) for name in _PATH_NAMES)
        call.paths = tuple(plain_path(path) for path in paths if path)
    return call


def _server(name: str, fields: dict[str, Any]) -> str | None:
    """In `mcp-<server>-<tool>` both parts can hold dashes, so the arguments come first."""
    is_wrapped = name in ACTIONS or "toolName" in fields or "providerIdentifier" in fields
    named = (text_of(fields.get(field)) for field in _SERVER_NAMES if is_wrapped)
    server = next(filter(None, named), "")
    if not server and name not in ACTIONS:
        separator, rest, tool = name[3], name[4:], text_of(fields.get("toolName"))
        is_known = tool and rest.endswith(separator + tool)
        server = rest[: -len(tool) - 1] if is_known else rest.partition(separator)[0]
    return server.removeprefix("user-") or None
