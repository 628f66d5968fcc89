"""One session's events: text from its sources, with the ledger's word on what counts."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from msgspec import Struct

from agentwake.agents.decoding import MAX_LINE_BYTES
from agentwake.agents.homes import Home
from agentwake.agents.reading import Reader, Reading
from agentwake.agents.registry import all_agents
from agentwake.archive.file import Archive
from agentwake.archive.stand_ins import raw_copy, read_copy
from agentwake.ledger.forgotten import Period, Sieve
from agentwake.ledger.queries import StoredSource
from agentwake.model import (
    MAIN_THREAD,
    AnyEvent,
    Entry,
    Message,
    Response,
    RunningTotal,
    Session,
    SessionFacts,
    Thread,
    ToolCall,
    ToolResult,
    ToolStep,
    Usage,
)

Events = Iterator[AnyEvent]

_COUNTED_KINDS = {Response: "response", ToolCall: "call", Usage: "usage", RunningTotal: "usage"}
_BLOCK_BYTES = 1 << 18
_MAX_HELD_EVENTS = 500
_MAX_SUBAGENT_DEPTH = 50


class Transcript(Struct):
    """All that is needed to read a session. It can be handed to another process."""

    session: Session
    #: Its sub-agents, by id.
    threads: dict[str, Thread]
    entries: list[Entry]
    copied_keys: set[tuple[str, str]]
    sources: list[tuple[Home, StoredSource]]
    archive: Archive | None = None
    #: Periods that its sources may still hold.
    forgotten: list[Period] = []
    #: Set by `events` when a source could not be read to its end, for a reason that may pass.
    interrupted: bool = False

    def events(self, *, originals: bool = False) -> Events:
        """Each event once, in causal order, with a sub-agent's events before its call's result.

        Those that are not `inherited` add up to the session's totals. Where a source has lost an
        event, the ledger supplies it at the end, with no text and no origin.
        """
        return _Replay(self, originals).events()


class _Replay:
    def __init__(self, transcript: Transcript, originals: bool) -> None:
        self.transcript, self.originals = transcript, originals
        self.entries = {(entry.kind, entry.key): entry for entry in transcript.entries}
        self.seen: set[tuple[type, str]] = set()
        self.is_inherited = False
        self.response: Response | None = None
        # Sub-agents' own sources wait for the call that started them, or else for their time.
        self.by_call: dict[str, list[tuple[Home, StoredSource]]] = {}
        self.by_time: list[tuple[float, tuple[Home, StoredSource]]] = []
        self.main = []
        for source in transcript.sources:
            names = source[1].threads
            thread = None if MAIN_THREAD in names else transcript.threads.get(names[0])
            if thread is None:
                self.main.append(source)
            elif thread.started_by:
                self.by_call.setdefault(thread.started_by, []).append(source)
            else:
                self.by_time.append((thread.started or float("inf"), source))
        self.by_time.sort(key=lambda item: item[0], reverse=True)

    def events(self) -> Events:
        for source in self.main:
            yield from self._play(source, 0)
        while self.by_call:
            for source in self.by_call.pop(next(iter(self.by_call))):
                yield from self._play(source, 1)
        while self.by_time:
            yield from self._play(self.by_time.pop()[1], 1)
        for entry in self.entries.values():
            for event in _remembered(entry):
                if (type(event), event.key) not in self.seen:
                    event.session, event.thread = self.transcript.session.id, entry.thread
                    yield event

    def _play(self, source: tuple[Home, StoredSource], depth: int) -> Events:
        unanswered: list[str] = []
        for event in _with_responses(self._read(*source)):
            if not (settled := self._settle(event)):
                continue
            if type(settled) is ToolCall and settled.key in self.by_call:
                unanswered.append(settled.key)
            elif depth < _MAX_SUBAGENT_DEPTH and (unanswered or self.by_time):
                for child in self._due(settled, unanswered, depth):
                    yield from self._play(child, depth + 1)
            yield settled
        for call in unanswered if depth < _MAX_SUBAGENT_DEPTH else ():
            for child in self.by_call.pop(call, ()):
                yield from self._play(child, depth + 1)

    def _due(
        self, event: AnyEvent, unanswered: list[str], depth: int
    ) -> Iterator[tuple[Home, StoredSource]]:
        """The sub-agents' sources that come before this event."""
        for call in list(unanswered):
            if is_prompt(event) or (type(event) is ToolResult and event.key == call):
                unanswered.remove(call)
                yield from self.by_call.pop(call, ())
        while not depth and self.by_time and event.time and self.by_time[-1][0] < event.time:
            yield self.by_time.pop()[1]

    def _read(self, home: Home, stored: StoredSource) -> Events:
        session = self.transcript.session
        reading = Reading(home, stored.source, content=True, originals=self.originals)
        read: Reader = all_agents()[session.agent].read
        if (archive := self.transcript.archive) and stored.source.is_copy:
            read = partial(read_copy, archive)
        sieve = Sieve(self.transcript.forgotten, has_cut=False)
        for event in reading.events(read):
            # What was appended since the refresh is not in the figures yet.
            if stored.lines is not None and reading.line > stored.lines:
                return
            # A source can hold several sessions, and a sub-agent may know only its parent.
            is_ours = event.session == session.id or event.session in self.transcript.threads
            if is_ours and (not sieve.periods or sieve.keeps(event)):
                event.session = session.id
                yield event
        self.transcript.interrupted |= reading.interrupted

    def _settle(self, event: AnyEvent) -> AnyEvent | None:
        """The event as it counts; `None` if it is a repeat, or is counted in another thread."""
        kind = "prompt" if is_prompt(event) else _COUNTED_KINDS.get(type(event))
        entry = self.entries.get((kind, event.key)) if kind else None  # type: ignore[arg-type]
        if entry and entry.thread != event.thread:
            return None
        if type(event) is RunningTotal:
            if entry is None:
                return None
            where = {"session": event.session, "thread": event.thread, "origin": event.origin}
            event = Usage(event.key, event.time, entry.model, **where)  # type: ignore[arg-type]
        if (identity := (type(event), event.key)) in self.seen:
            # Only a response's last record may say how it ended, so the event learns that late.
            if type(event) is Response and self.response and self.response.key == event.key:
                self.response.finish_reason = event.finish_reason or self.response.finish_reason
            return None
        self.seen.add(identity)
        if type(event) is Response:
            self.response = event
        if entry and isinstance(event, Response | Usage):
            event.tokens, event.cost, event.model = entry.tokens, entry.cost, entry.model
            event.time = entry.ended or event.time
        elif entry and type(event) is ToolCall and entry.mcp_server:
            event.action, event.mcp_server = entry.action or event.action, entry.mcp_server
        elif type(event) is ToolResult and (call := self.entries.get(("call", event.key))):
            event.outcome = call.outcome or event.outcome
        event.inherited = self._is_inherited(event, kind)
        return event

    def _is_inherited(self, event: AnyEvent, kind: str | None) -> bool:
        """An event that is not counted goes with its response or call, or with what preceded it."""
        if not self.transcript.copied_keys:
            return False
        if kind:
            identity = kind, event.key
        elif type(event) is Message and event.response:
            identity = "response", event.response
        elif type(event) is ToolResult:
            identity = "call", event.key
        elif type(event) is ToolStep and event.call:
            identity = "call", event.call
        else:
            return self.is_inherited and not isinstance(event, SessionFacts)
        self.is_inherited = identity in self.transcript.copied_keys and identity not in self.entries
        return self.is_inherited


def raw_json(home: Home, stored: StoredSource, archive: Archive | None) -> Iterator[bytes] | None:
    def blocks() -> Iterator[bytes]:
        with suppress(OSError), home.open(stored.source.path) as file:
            while block := file.read(_BLOCK_BYTES):
                yield block + file.readline(MAX_LINE_BYTES)

    if archive and stored.source.is_copy:
        return raw_copy(archive, stored.source)
    return None if stored.lines is None else blocks()


def is_prompt(event: AnyEvent) -> bool:
    return type(event) is Message and event.role == "user" and event.thread == MAIN_THREAD


def _with_responses(events: Iterable[AnyEvent]) -> Events:
    """Name the response of each answer and call whose reader could not: its thread's next."""
    held: list[AnyEvent] = []
    waiting: list[Message | ToolCall] = []
    for event in events:
        if type(event) is Response:
            for item in waiting:
                if item.thread == event.thread:
                    item.response = event.key
            waiting = [item for item in waiting if item.response is None]
        elif type(event) is ToolCall or (type(event) is Message and event.role == "assistant"):
            if event.response is None:
                waiting.append(event)
        elif is_prompt(event):
            waiting = []
        held.append(event)
        if not waiting or len(held) > _MAX_HELD_EVENTS:
            yield from held
            held, waiting = [], []
    yield from held


def _remembered(entry: Entry) -> Events:
    if entry.kind == "prompt":
        yield Message(entry.key, entry.time, "user")
    elif entry.kind == "call":
        action, server = entry.action or "other", entry.mcp_server
        yield ToolCall(entry.key, entry.time, entry.tool or "", action, mcp_server=server)
        if entry.outcome:
            yield ToolResult(entry.key, entry.ended, entry.outcome)
    else:
        kind = Response if entry.kind == "response" else Usage
        yield kind(entry.key, entry.ended or entry.time, entry.model, entry.tokens, entry.cost)
