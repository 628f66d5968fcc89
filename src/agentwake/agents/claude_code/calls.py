"""What Claude Code's tools do, and how a call of one ended."""

import re
from typing import Any

from agentwake.agents.claude_code.rows import Block, Details
from agentwake.agents.decoding import head_of, value_of
from agentwake.model import Action, Outcome

ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("Bash", "PowerShell", "Monitor", "mcp__workspace__bash"), "shell"),
    **dict.fromkeys(("Read", "NotebookRead"), "read"),
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), "write"),
    **dict.fromkeys(("Grep", "Glob", "LS"), "search"),
    **dict.fromkeys(("WebFetch", "WebSearch", "web_search", "web_fetch"), "fetch"),
    **dict.fromkeys(("Agent", "Task"), "delegate"),
}

_DENIAL = re.compile(
    rb'(?:\[\{.{,30}"text":\s*)?"(?:<tool_use_error>)?(?:Permission (?:to use|for this)'
    rb"|The user doesn't want to|Claude requested permissions|This command requires approval"
    rb"|PreToolUse:|\w+ operation blocked by hook)"
)


def failure_of(result: Block, details: Details) -> Outcome:
    # A command that was stopped or cut off did start, whatever its result says.
    if details.tool_call_ended in ("stopped_during_run", "end_unknown"):
        return "failed"
    is_denied = (
        details.tool_denial_kind not in (None, "interrupted")
        or (details.permission_decision and details.permission_decision.decision == "reject")
        or _DENIAL.match(head_of(result.content))
    )
    return "denied" if is_denied else "failed"


def output_of(result: Block) -> Any:
    """Without the data of its images."""
    output = value_of(result.content)
    if not isinstance(output, list):
        return output
    return [
        {"type": "image"} if isinstance(block, dict) and block.get("type") == "image" else block
        for block in output
    ]
