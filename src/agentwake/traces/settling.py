"""When a turn has stopped changing, so that its spans can be sent for good."""

from agentwake.agents.registry import all_agents
from agentwake.model import SECOND, Error, Message, Session, SessionFacts
from agentwake.traces.outline import Call, Strand, Turn, time_of
from agentwake.traces.preparing import Invented

# How long a thread must be silent: after an answer that looks complete, after an answer or error
# that more may follow, and in the middle of its work.
_AFTER_ANSWER = 5 * SECOND
_IN_DOUBT = 120 * SECOND
_ABANDONED = 1800 * SECOND
# A file with old times in it may be in the middle of being copied.
_AFTER_WRITING = 60 * SECOND


def settling_times(turns: list[Turn], session: Session) -> list[int]:
    """When each turn counts as settled if nothing more is written; 0 if it does already."""
    times = []
    is_followed = has_moved_on = False
    for turn in reversed(turns):
        is_over = has_moved_on or (is_followed and not _has_open_call(turn.main))
        strands = turn.subagents if is_over else [turn.main, *turn.subagents]
        times.append(max((_settling_time(strand, session) for strand in strands), default=0))
        if turn.prompt and turn.prompt.origin:
            is_followed = True
            has_moved_on = has_moved_on or turn.main.exchange is not None
    return times[::-1]


def session_settling_time(session: Session) -> int:
    """Nothing marks the end of a session."""
    return min(session.ended or session.modified, session.modified) + _ABANDONED


def _settling_time(strand: Strand, session: Session) -> int:
    last, exchange = strand.last, strand.exchange
    if last is None:
        return session_settling_time(session) - _ABANDONED + _IN_DOUBT if strand.inputs else 0
    if last.origin is None or _has_reported_back(strand):
        return 0
    silent_since = session.modified
    if not isinstance(last.time, Invented):
        silent_since = min(time_of(last), silent_since)
    if type(last) is SessionFacts and last.kind == "turn_end":
        return 0
    if type(last) is Error and not strand.awaits_end:
        return 0 if last.type == "aborted" else silent_since + _IN_DOUBT
    is_answer = type(last) is Message and last.role == "assistant" and not last.thinking
    if is_answer and not strand.awaits_end:
        reason = exchange and exchange.response and exchange.response.finish_reason
        if reason in ("stop", "content_filter"):
            return 0
        may_go_on = reason or _has_open_call(strand) or all_agents()[session.agent].writes_in_blocks
        return silent_since + (_IN_DOUBT if may_go_on else _AFTER_ANSWER)
    return max(silent_since + _ABANDONED, session.modified + _AFTER_WRITING)


def _has_open_call(strand: Strand) -> bool:
    return any(type(item) is Call and item.result is None for item in strand.items)


def _has_reported_back(strand: Strand) -> bool:
    """The call of a sub-agent in the background has its result long before the work is done."""
    result = strand.parent.result if isinstance(strand.parent, Call) else None
    return bool(result and strand.last and time_of(result) >= time_of(strand.last))
