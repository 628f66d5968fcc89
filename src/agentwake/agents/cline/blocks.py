"""Messages and tool calls, which both of Cline's layouts shape like Anthropic's."""

from typing import Any

from msgspec import Raw, Struct, field

from agentwake.agents.decoding import ABSENT, parsed, text_of
from agentwake.agents.tokens import uncached
from agentwake.agents.tools import describe, describe_wrapped
from agentwake.model import Action, Tokens, ToolCall

ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("execute_command", "run_commands"), "shell"),
    **dict.fromkeys(("read_file", "read_files"), "read"),
    **dict.fromkeys(("write_to_file", "replace_in_file", "editor", "edit", "edit_file"), "write"),
    **dict.fromkeys(("apply_patch", "apply_diff", "insert_content", "delete_file"), "write"),
    **dict.fromkeys(("search_and_replace", "search_replace", "new_rule"), "write"),
    **dict.fromkeys(("search_files", "search_codebase", "codebase_search"), "search"),
    **dict.fromkeys(("list_files", "list_code_definition_names"), "search"),
    **dict.fromkeys(("web_fetch", "web_search", "fetch_web_content", "browser_action"), "fetch"),
    **dict.fromkeys(("use_mcp_tool", "access_mcp_resource"), "mcp"),
    **dict.fromkeys(("use_subagents", "spawn_agent", "new_task"), "delegate"),
    **dict.fromkeys(("team_spawn_teammate", "team_run_task"), "delegate"),
}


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
    if with_cache and (input or 0) >= (read or 0) + (write or 0):
        input = uncached(input, read, write)
    return Tokens(input, output, read, write)


def call_of(key: str, time: int | None, name: str, arguments: Any, response: str) -> ToolCall:
    call = ToolCall(key, time, name, ACTIONS.get(name, "other"), response=response)
    if call.action == "mcp" and isinstance(arguments, dict):
        call.mcp_server = text_of(arguments.get("server_name")) or None
        return describe_wrapped(call, arguments, parsed(arguments.get("arguments")))
    # Cline calls an MCP tool `<server>__<tool>`, and Roo Code `mcp--<server>--<tool>`.
    server, found, _ = name.removeprefix("mcp--").partition("--" if "--" in name else "__")
    if found and server:
        call.action, call.mcp_server = "mcp", server
    return describe(call, arguments)
