"""Which of a session's events `inspect` lists, and under what type, time and usage."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import groupby

from agentwake.agents.agent import Agent
from agentwake.agents.times import from_iso
from agentwake.history.transcript import Transcript
from agentwake.inspection.normalized import EventType
from agentwake.model import (
    AnyEvent,
    Error,
    Message,
    Response,
    Selection,
    SessionFacts,
    Tokens,
    ToolCall,
    ToolResult,
    ToolStep,
    Unknown,
    Usage,
    in_period,
)

EVENT_TYPES: dict[type, EventType] = {
    SessionFacts: EventType.SESSION,
    # A step is no call of the model's, and must not count as one.
    ToolStep: EventType.SESSION,
    Message: EventType.TURN,
    ToolCall: EventType.TOOL,
    ToolResult: EventType.TOOL,
    Response: EventType.USAGE,
    Usage: EventType.USAGE,
    Error: EventType.ERROR,
    Unknown: EventType.UNKNOWN,
}

_EPOCH = datetime(1970, 1, 1)
_NO_TOKENS = Tokens()


def listed_events(
    transcript: Transcript, selection: Selection, *, originals: bool = False
) -> Iterator[tuple[AnyEvent, str | None]]:
    """The session's own events in the selected period, each with its working folder."""
    session = transcript.session
    folders: dict[str, str] = {}
    time = session.started or session.modified
    for _, group in groupby(transcript.events(originals=originals), lambda event: event.origin):
        events = list(group)
        for event in events:
            time = event.time or time
            if type(event) is SessionFacts and event.project_path:
                folders[event.thread] = event.project_path
            if in_period(time, selection) and _is_listed(event, events):
                yield event, folders.get(event.thread, session.project_path)


def _is_listed(event: AnyEvent, of_its_record: list[AnyEvent]) -> bool:
    if event.inherited:
        return False
    if isinstance(event, Response | Usage):
        return event.tokens != _NO_TOKENS
    if type(event) is not SessionFacts or event.kind not in ("context", "subagent") or event.text:
        return True
    # What a record says in passing, such as its branch, is no event of its own.
    if event.started_by or not (event.origin and event.origin.line):
        return False
    return all(other is event or _is_title(other) for other in of_its_record)


def _is_title(event: AnyEvent) -> bool:
    return type(event) is SessionFacts and event.kind == "title"


def timestamp_of(event: AnyEvent) -> str | None:
    """As the agent wrote it, if that was an ISO time."""
    written = event.origin and event.origin.timestamp
    if written and from_iso(written):
        return written
    if event.time is None:
        return None
    return (_EPOCH + timedelta(microseconds=event.time)).isoformat(timespec="milliseconds") + "Z"


def usage_of(tokens: Tokens, agent: Agent) -> dict[str, int]:
    """The known counts, with input as the agent records it."""
    usage = {
        "input_tokens": tokens.all_input if agent.input_includes_cache else tokens.input,
        "output_tokens": tokens.output,
        "cache_read_input_tokens": tokens.cache_read,
        "cache_creation_input_tokens": tokens.cache_write,
        "reasoning_output_tokens": tokens.reasoning,
    }
    if agent.input_includes_cache:
        usage["total_tokens"] = (tokens.all_input or 0) + (tokens.output or 0)
    return {name: count for name, count in usage.items() if count is not None}
