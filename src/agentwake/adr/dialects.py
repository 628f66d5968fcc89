"""How the sensor spells each agent's sessions. Agents that it never read take the defaults."""

from typing import NamedTuple

from agentwake.agents.registry import agent_named, all_agents
from agentwake.errors import AgentwakeError
from agentwake.model import ToolCall


class Dialect(NamedTuple):
    source: str
    tool_type: str = "tool_call"
    #: Tool types by action, where they differ from `tool_type`.
    tool_types: tuple[tuple[str, str], ...] = ()
    #: What the agent's ids start with, and the record's do not.
    id_prefix: str = ""
    is_dated_by_start: bool = False
    #: Where the sensor finds the start in a session's first record, if not in that record's time.
    start_field: tuple[str, ...] = ()
    has_age_limit: bool = True
    cuts_results: bool = True
    #: The uuid is that of an empty history, and so stays as the session grows.
    has_steady_uuid: bool = True
    #: Each text, thinking too, is a numbered message, and calls join the message before them.
    is_numbered: bool = False
    #: The content of a message that has only calls.
    filler: str = ""

    def type_of(self, call: ToolCall) -> str:
        if self.tool_type == "function_call" and isinstance(call.arguments, str):
            return "custom_tool_call"
        return dict(self.tool_types).get(call.action, self.tool_type)

    def session_id(self, agents_id: str) -> str:
        return f"{self.source}_{agents_id.removeprefix(self.id_prefix)}"


_USED_TOOLS = "[Assistant used tools]"
_MCP = (("mcp", "mcp_tool"),)
# In the sensor's order of reading.
_DIALECTS = {
    "claude_code": Dialect("claude", "tool_use", is_dated_by_start=True, filler=_USED_TOOLS),
    "cursor": Dialect("cursor"),
    "claude_desktop": Dialect("claude_desktop", "tool_use", id_prefix="local_", filler=_USED_TOOLS),
    "cline": Dialect("cline", tool_types=_MCP, has_age_limit=False, cuts_results=False),
    "warp": Dialect("warp", "warp_tool", (("shell", "terminal_command"),), cuts_results=False),
    "codex_cli": Dialect(
        "codex",
        "function_call",
        is_dated_by_start=True,
        start_field=("payload", "timestamp"),
        has_age_limit=False,
        has_steady_uuid=False,
        is_numbered=True,
    ),
    "opencode": Dialect("opencode", "function_call", _MCP, "ses_", has_steady_uuid=False),
}


def dialects() -> dict[str, Dialect]:
    """By agent."""
    return _DIALECTS | {name: Dialect(name) for name in all_agents() if name not in _DIALECTS}


def source_named(name: str) -> str:
    """The source that an agent's name or alias stands for; any other name as it is."""
    try:
        return dialects()[agent_named(name).name].source
    except AgentwakeError:
        return name
