"""Making a session's events fit to send: each has a time, and its text is redacted."""

from collections.abc import Iterator

from msgspec import structs

from agentwake.agents.registry import all_agents
from agentwake.history.transcript import Transcript
from agentwake.model import (
    AnyEvent,
    Error,
    Message,
    SessionFacts,
    ToolCall,
    ToolResult,
    ToolStep,
    Unknown,
)
from agentwake.privacy.redaction import Redactor


class Invented(int):
    """A time that the agent did not record."""


def prepared(transcript: Transcript, redactor: Redactor) -> Iterator[AnyEvent]:
    """An undated event comes a microsecond after the one before it."""
    session, entries = transcript.session, transcript.entries
    has_times = "times" in all_agents()[session.agent].knows
    clock = entries[0].time if entries else session.started or session.modified
    for event in transcript.events():
        if event.inherited:
            yield event
            continue
        if event.time is None:
            event.time = Invented(clock + 1)
        elif not (event.origin or has_times):
            event.time = Invented(event.time)
        clock = event.time
        _redact(event, redactor)
        yield event


def _redact(event: AnyEvent, redactor: Redactor) -> None:
    """Paths, names and tags are left to the spans that use them."""
    if type(event) is Message or type(event) is SessionFacts:
        if event.text:
            event.text = redactor.text(event.text)
    elif type(event) is ToolCall or type(event) is ToolStep:
        arguments = event.command if event.arguments is None else event.arguments
        event.arguments, event.command = redactor.value(arguments), None
    elif type(event) is Error:
        event.message = event.message and redactor.text(event.message)
    elif type(event) is Unknown and (origin := event.origin):
        event.origin = structs.replace(origin, record=redactor.record(origin, (event.session,)))
    if type(event) is ToolResult or type(event) is ToolStep:
        event.output = redactor.value(event.output)
