"""A session's events as redacted `NormalizedEvent`s."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from agentwake.agents.registry import all_agents
from agentwake.history.transcript import Transcript
from agentwake.inspection.listing import EVENT_TYPES, listed_events, timestamp_of, usage_of
from agentwake.inspection.normalized import NormalizedEvent
from agentwake.model import (
    AnyEvent,
    Error,
    Message,
    Origin,
    Response,
    Selection,
    SessionFacts,
    ToolCall,
    ToolResult,
    ToolStep,
    Usage,
)
from agentwake.privacy.redaction import Redactor


def normalized_events(
    transcript: Transcript, selection: Selection, redactor: Redactor
) -> Iterator[NormalizedEvent]:
    normalizer = _Normalizer(transcript, redactor)
    for event, folder in listed_events(transcript, selection, originals=True):
        yield normalizer.normalize(event, folder)


def event_lines(
    transcript: Transcript, selection: Selection, redactor: Redactor, limit: int | None
) -> list[bytes]:
    """Each event as JSON, spaced the way that scripts written for agent-session-otel grep it."""
    events = islice(normalized_events(transcript, selection, redactor), limit)
    return [msgspec.json.format(msgspec.json.encode(e.to_dict()), indent=0) for e in events]


class _Normalizer:
    def __init__(self, transcript: Transcript, redactor: Redactor) -> None:
        self.session, self.redactor = transcript.session, redactor
        self.agent = all_agents()[self.session.agent]
        self.models = {e.key: e.model for e in transcript.entries if e.kind == "response"}
        self.call_ids: dict[str, str] = {}
        self.events_of_line: Counter[tuple[str, int]] = Counter()
        self.last_origin: Origin | None = None
        self.last_raw: Any = None
        #: What may be read in an original record, because the events show it anyway.
        self.names: set[str | None] = {entry.key for entry in transcript.entries}

    def normalize(self, event: AnyEvent, folder: str | None) -> NormalizedEvent:
        redactor, origin = self.redactor, event.origin
        self.names |= {self.session.id, event.thread, folder}
        normalized = NormalizedEvent(
            self.agent.vendor,
            EVENT_TYPES[type(event)],
            redactor.name(self.session.id),
            redactor.path(origin.path if origin else self.session.path),
            timestamp_of(event),
            cwd=folder and redactor.path(folder),
            extra=redactor.tags(origin.tags) if origin else {},
        )
        if event.thread:
            normalized.extra.setdefault("thread_id", self._name(event.thread))
        self._add_particulars(normalized, event)
        if origin:
            self._add_origin(normalized, origin)
        return normalized

    def _add_particulars(self, normalized: NormalizedEvent, event: AnyEvent) -> None:
        redactor, extra = self.redactor, normalized.extra
        match event:
            case Message():
                normalized.role = event.role
                normalized.content = redactor.text(event.text) if event.origin else None
                normalized.model = self._name(self.models.get(event.response or ""))
                if event.thinking:
                    extra.setdefault("phase", "thinking")
            case ToolCall():
                call_id = self.call_ids[event.key] = event.call_id or event.key
                normalized.model = self._name(self.models.get(event.response or ""))
                normalized.tool_phase, normalized.tool_call_id = "call", self._name(call_id)
                normalized.tool_name = self._name(event.name)
                normalized.tool_input = redactor.value(event.arguments)
            case ToolResult():
                call_id = self.call_ids.pop(event.key, event.key)
                normalized.tool_phase, normalized.tool_call_id = "result", self._name(call_id)
                normalized.tool_output = redactor.value(event.output)
                extra["is_error"] = event.outcome != "ok"
            case ToolStep():
                normalized.tool_name = self._name(event.name or event.action)
                normalized.tool_input = redactor.value(_step_input(event))
                normalized.tool_output = redactor.value(event.output)
                extra["kind"] = "step"
            case Response() | Usage():
                normalized.model = self._name(event.model)
                normalized.usage = usage_of(event.tokens, self.agent)
                self.names.add(getattr(event, "response_id", None))
            case Error():
                normalized.error_message = event.message and redactor.text(event.message)
                extra["error_type"] = self._name(event.type)
            case SessionFacts():
                normalized.content = event.text and redactor.text(event.text)
                self.names |= {event.model, event.branch, event.agent_version}
                if event.kind == "title" or "kind" not in extra:
                    extra["kind"] = event.kind

    def _add_origin(self, normalized: NormalizedEvent, origin: Origin) -> None:
        line = origin.path, origin.line
        normalized.line_number, normalized.line_sub_index = origin.line, self.events_of_line[line]
        self.events_of_line[line] += 1
        normalized.event_id = self._name(origin.id)
        normalized.parent_id = self._name(origin.parent_id)
        normalized.raw_type = self._name(origin.type)
        if origin is not self.last_origin:
            self.last_origin, self.last_raw = origin, self.redactor.record(origin, self.names)
        normalized.raw = self.last_raw

    def _name(self, name: str | None) -> str | None:
        self.names.add(name)
        return name and self.redactor.name(name)


def _step_input(step: ToolStep) -> Any:
    return step.arguments or {"command": step.command, "paths": step.paths}
