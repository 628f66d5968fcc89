"""The oldest layout: one document with the model's messages and the timeline that was shown."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from msgspec import Raw, Struct, field, json
from msgspec.json import Decoder

from agentwake.agents.copilot_cli.calls import action_of, ends_in_failure
from agentwake.agents.decoding import ABSENT, parsed, text_of, value_of
from agentwake.agents.homes import printable
from agentwake.agents.reading import Reading
from agentwake.agents.times import from_iso
from agentwake.agents.tools import describe
from agentwake.model import (
    AnyEvent,
    Error,
    Message,
    Outcome,
    Response,
    SessionFacts,
    ToolCall,
    ToolResult,
)

OUTCOMES: dict[str | None, Outcome] = {
    "failure": "failed",
    "error": "failed",
    "denied": "denied",
    "rejected": "denied",
}


class ChatCall(Struct, gc=False):
    id: str | None = None


class ChatMessage(Struct, gc=False):
    content: Any = None
    tool_calls: list[ChatCall] | None = None
    tool_call_id: str | None = None


class Document(Struct, rename="camel", gc=False):
    session_id: str | None = None
    start_time: str | None = None
    selected_model: str | None = None
    chat_messages: list[ChatMessage] = []
    timeline: list[Raw] = []


class Result(Struct, gc=False):
    type: str | None = None
    log: Raw = ABSENT


class Entry(Struct, rename="camel", gc=False):
    type: str | None = None
    id: str | None = None
    timestamp: str | None = None
    text: Raw = ABSENT
    call_id: str | None = None
    name: str | None = None
    arguments: Raw = ABSENT
    result: Result = field(default_factory=Result)


DOCUMENT = Decoder(Document)
ENTRY = Decoder(Entry)


class Timeline:
    """The timeline has times and what was typed; the messages say which calls came together."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.response: str | None = None
        #: By call: the message that asked for it, and the output that the model was given.
        self.askers: dict[str | None, ChatMessage] = {}
        self.outputs: dict[str | None, Any] = {}
        self.asker: ChatMessage | None = None

    def events(self) -> Iterator[AnyEvent]:
        reading = self.reading
        name = printable(PurePath(reading.source.path).stem)
        reading.session = name.removeprefix("session_").rpartition("_")[0] or name
        document = reading.document(DOCUMENT)
        reading.session = document.session_id or reading.session
        for message in document.chat_messages:
            self.askers |= {call.id: message for call in message.tool_calls or ()}
            if message.tool_call_id:
                self.outputs[message.tool_call_id] = message.content
        started = from_iso(document.start_time)
        yield SessionFacts(reading.key("start"), started, model=document.selected_model)
        for raw in document.timeline:
            if entry := reading.record(raw, ENTRY):
                reading.label(entry.type, id=entry.id, timestamp=entry.timestamp)
                yield from self._entry(entry, from_iso(entry.timestamp))

    def _entry(self, entry: Entry, time: int | None) -> Iterator[AnyEvent]:
        key = f"{self.reading.session}:{entry.call_id or entry.id or self.reading.line}"
        if entry.type == "user":
            self.response = None
            yield Message(key, time, "user", text_of(entry.text))
        elif entry.type == "copilot":
            self.response, self.asker = key, None
            yield Message(key, time, "assistant", text_of(entry.text), response=key)
            yield Response(key, time)
        elif entry.type in ("tool_call_requested", "tool_call_completed"):
            yield from self._tool(entry, key, time)
        elif entry.type == "error":
            yield Error(key, time, message=text_of(entry.text) or None)
        elif entry.type != "info":
            yield self.reading.unknown(entry.type, time)

    def _tool(self, entry: Entry, key: str, time: int | None) -> Iterator[AnyEvent]:
        asker = self.askers.get(entry.call_id)
        # A response with no text has no entry of its own.
        if not self.response or (asker and asker is not self.asker and not asker.content):
            self.response = key
            yield Response(key, time)
        self.asker, name = asker, entry.name or "unknown"
        action = action_of(name, memoryview(entry.arguments))
        call = ToolCall(key, time, name, action, call_id=entry.call_id, response=self.response)
        yield describe(call, parsed(value_of(entry.arguments)))
        if entry.type == "tool_call_completed":
            output = self.outputs.get(entry.call_id) or value_of(entry.result.log)
            outcome: Outcome = "failed" if ends_in_failure(json.encode(output)) else "ok"
            yield ToolResult(key, time, OUTCOMES.get(entry.result.type, outcome), output)
