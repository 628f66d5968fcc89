"""Tool calls by tool and MCP server: how many, how many failed, and how long they took."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import tzinfo

from agentwake.history import History
from agentwake.model import SECOND, Entry, Selection, Tally, Tokens
from agentwake.usage.dimensions import TOOL_DIMENSIONS, labeller
from agentwake.usage.summary import Row, Summary, ordered


def summarise_tools(
    history: History, selection: Selection, by: Sequence[str], zone: tzinfo | None = None
) -> Summary:
    labellers = {name: labeller(name, zone) for name in by if name not in TOOL_DIMENSIONS}
    groups: dict[tuple[str | None, ...], list[Entry]] = defaultdict(list)
    for session in history.sessions(selection):
        for call in history.entries(session, selection):
            if call.kind == "call":
                where = call.time, call.subagent, call.branch, call.model
                tally = Tally(session, *where, 0, 0, 0, 1, None, Tokens())
                key = (labellers[n](tally) if n in labellers else getattr(call, n) for n in by)
                groups[tuple(key)].append(call)
    rows = [dict(zip(by, key, strict=True)) | _figures(calls) for key, calls in groups.items()]
    every_call = [call for calls in groups.values() for call in calls]
    return Summary(tuple(by), ordered(rows, by), _figures(every_call))


def _figures(calls: list[Entry]) -> Row:
    durations = [max(0, call.ended - call.time) for call in calls if call.ended]
    return {
        "tool_calls": len(calls),
        "failed_calls": sum(call.outcome == "failed" for call in calls),
        "denied_calls": sum(call.outcome == "denied" for call in calls),
        "tool_seconds": round(sum(durations) / SECOND, 3) if durations else None,
    }
