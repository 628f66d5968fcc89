"""opencode's tool calls, which hold their results."""

import re
from collections.abc import Iterator

from agentwake.agents.decoding import head_of, text_of, value_of
from agentwake.agents.opencode.records import Part, ToolState
from agentwake.agents.tools import describe
from agentwake.model import Action, Outcome, ToolCall, ToolStep

ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("bash", "shell"), "shell"),
    "read": "read",
    **dict.fromkeys(("edit", "multiedit", "write", "patch", "apply_patch"), "write"),
    **dict.fromkeys(("grep", "glob", "list", "codebase_search"), "search"),
    **dict.fromkeys(("webfetch", "websearch", "codesearch"), "fetch"),
    **dict.fromkeys(("task", "subagent"), "delegate"),
    **dict.fromkeys(("plan_enter", "plan_exit"), "other"),
}
_DENIAL = re.compile(
    rb"The user (?:rejected permission|declined this tool call|has specified a rule which prevents)"
)


def call_of(part: Part, key: str, time: int | None, *, content: bool) -> ToolCall:
    name = part.tool or part.name or "unknown"
    call = ToolCall(key, time, name, ACTIONS.get(name, "other"), call_id=part.call_id or part.id)
    if name not in ACTIONS:
        # 1.x names an MCP tool `<server>_<tool>`; 2.x calls `<server>.<tool>` from a script.
        inner = (_server(inner.tool, ".") for inner in part.state.metadata.inner_calls)
        call.mcp_server = _server(name, "_") or next(filter(None, inner), None)
        call.action = "mcp" if call.mcp_server else "other"
    return describe(call, value_of(part.state.input)) if content else call


def inner_steps(state: ToolState, call: ToolCall) -> Iterator[ToolStep]:
    for index, inner in enumerate(state.metadata.inner_calls):
        server = _server(inner.tool, ".")
        action = "mcp" if server else ACTIONS.get(inner.tool, "other")
        step = ToolStep(f"{call.key}:{index}", call.time, action, call.key, inner.tool)
        step.mcp_server, step.outcome = server, outcome_of(ToolState(inner.status))
        yield describe(step, value_of(inner.input))


def outcome_of(state: ToolState) -> Outcome | None:
    """`None` while the tool runs, and for good if it was killed."""
    if state.status == "error":
        return "denied" if _DENIAL.search(head_of(state.error)) else "failed"
    if state.status == "completed":
        return "failed" if state.metadata.exit else "ok"
    return None


def output_of(state: ToolState) -> str:
    return error_text(value_of(state.error)) or text_of(state.output) or text_of(state.content)


def error_text(error: object) -> str:
    if isinstance(error, dict):
        return error_text(error.get("message") or error.get("data"))
    return text_of(error)


def _server(name: str, separator: str) -> str | None:
    server, found, _ = name.partition(separator)
    return server if found and server else None
