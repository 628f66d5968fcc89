"""The shape of a session: its turns, the threads at work in each, and what they did."""

from bisect import bisect_right, insort
from collections.abc import Iterable

from msgspec import Struct

from agentwake.history.transcript import is_prompt
from agentwake.model import (
    MAIN_THREAD,
    AnyEvent,
    Error,
    Message,
    Response,
    SessionFacts,
    Thread,
    ToolCall,
    ToolResult,
    ToolStep,
)


class Exchange(Struct):
    """A response and the messages around it. Either may be missing."""

    #: What its thread was told since the exchange before.
    inputs: list[Message | ToolResult]
    outputs: list[Message | ToolCall] = []
    response: Response | None = None


class Call(Struct):
    call: ToolCall | None = None
    result: ToolResult | None = None
    steps: list[ToolStep] = []


class Strand(Struct):
    """What one thread did in a turn. All of a sub-agent's work is in the turn that started it."""

    thread: Thread
    #: The call that started a sub-agent, or else the thread that did.
    parent: "Call | Strand | None" = None
    items: list[Exchange | Call | AnyEvent] = []
    #: What it was told that no exchange has taken yet.
    inputs: list[Message | ToolResult] = []
    #: The last exchange with any output.
    exchange: Exchange | None = None
    #: The last event that shows whether it is still at work.
    last: AnyEvent | None = None
    #: The agent has marked its start, and so will mark its end.
    awaits_end: bool = False


class Turn(Struct):
    """A prompt and all that followed. Only a session's first turn can lack the prompt."""

    main: Strand
    prompt: Message | None = None
    #: Each comes after its parent.
    subagents: list[Strand] = []
    event_count: int = 0

    @property
    def key(self) -> str:
        return self.prompt.key if self.prompt else ""


class Outline:
    """Made from events that all have times. What a fork has copied is left out."""

    def __init__(self, events: Iterable[AnyEvent], threads: dict[str, Thread]) -> None:
        self.turns = [_new_turn()]
        self.calls: dict[str, Call] = {}
        #: The agent's id for each call, by its key.
        self.call_ids: dict[str, str] = {}
        self._threads = threads
        self._call_turns: dict[str, Turn] = {}
        self._by_time: list[Turn] = []
        self._subagents: dict[str, tuple[Turn, Strand]] = {}
        self._exchanges: dict[str, Exchange] = {}
        self._read(events)
        for turn in self.turns:
            for strand in (turn.main, *turn.subagents):
                if strand.inputs:
                    strand.items.append(Exchange(strand.inputs))

    def _read(self, events: Iterable[AnyEvent]) -> None:
        lead_in: list[AnyEvent] = []
        is_copy = False
        for event in events:
            # The ledger cannot tell which facts are copies, but their neighbours can.
            if event.inherited:
                lead_in = [e for e in lead_in if type(e) is SessionFacts and e.forked_from]
                is_copy = True
            elif _may_lead_in(event):
                lead_in.append(event)
            elif not (is_copy and type(event) is SessionFacts and event.kind == "turn_end"):
                is_copy = False
                if type(event) is Message and is_prompt(event):
                    self._begin_turn(event)
                while lead_in:
                    self._add(lead_in.pop(0))
                self._add(event)
        for event in lead_in:
            self._add(event)

    def _begin_turn(self, prompt: Message) -> None:
        first = self.turns[0]
        if first.prompt or any(isinstance(item, Exchange) for item in first.main.items):
            self.turns.append(_new_turn())
        self.turns[-1].prompt = prompt
        insort(self._by_time, self.turns[-1], key=_prompt_time)

    def _add(self, event: AnyEvent) -> None:
        if type(event) is SessionFacts and event.kind == "subagent" and not event.project_path:
            return  # It says no more than the sub-agent's own span.
        turn, strand = self._place(event)
        turn.event_count += 1
        if type(event) is Response:
            self._exchange(strand, event.key).response = event
        elif type(event) is Message and event.role != "assistant":
            strand.inputs.append(event)
            if event.role == "user":
                strand.last = event
        elif type(event) is Message or type(event) is ToolCall:
            strand.last = event
            # The ledger does not remember which response made a call.
            if event.origin:
                strand.exchange = self._exchange(strand, event.response)
                strand.exchange.outputs.append(event)
            if type(event) is ToolCall:
                self._call(turn, strand, event.key).call = event
                self.call_ids[event.key] = event.call_id or event.key
        elif type(event) is ToolResult:
            self._call(turn, strand, event.key).result = strand.last = event
            strand.inputs.append(event)
        elif type(event) is ToolStep and event.call in self.calls:
            self.calls[event.call].steps.append(event)
        else:
            strand.items.append(event)
            if type(event) is SessionFacts and event.kind in ("turn_start", "turn_end"):
                strand.last, strand.awaits_end = event, event.kind == "turn_start"
            elif type(event) is Error:
                strand.last = event

    def _place(self, event: AnyEvent) -> tuple[Turn, Strand]:
        turn = self.turns[-1]
        if event.origin is None:
            # What only the ledger remembers comes last, whenever it happened.
            begun = bisect_right(self._by_time, time_of(event), key=_prompt_time)
            turn = self._by_time[begun - 1] if begun else self.turns[0]
        if event.thread == MAIN_THREAD:
            return turn, turn.main
        if event.thread not in self._subagents:
            strand = Strand(self._threads.get(event.thread) or Thread(event.thread))
            if call := self.calls.get(started_by := strand.thread.started_by or ""):
                turn, strand.parent = self._call_turns[started_by], call
            elif strand.thread.parent in self._subagents:
                turn, strand.parent = self._subagents[strand.thread.parent]
            turn.subagents.append(strand)
            self._subagents[event.thread] = turn, strand
        return self._subagents[event.thread]

    def _exchange(self, strand: Strand, key: str | None) -> Exchange:
        if key in self._exchanges:
            return self._exchanges[key]
        exchange, strand.inputs = Exchange(strand.inputs), []
        strand.items.append(exchange)
        if key:
            self._exchanges[key] = exchange
        return exchange

    def _call(self, turn: Turn, strand: Strand, key: str) -> Call:
        if key not in self.calls:
            self.calls[key] = Call()
            self._call_turns[key] = turn
            strand.items.append(self.calls[key])
        return self.calls[key]


def time_of(event: AnyEvent) -> int:
    assert event.time is not None
    return event.time


def _new_turn() -> Turn:
    return Turn(Strand(Thread(MAIN_THREAD)))


def _prompt_time(turn: Turn) -> int:
    return time_of(turn.prompt) if turn.prompt else 0


def _may_lead_in(event: AnyEvent) -> bool:
    """Agents write a turn's settings and context just before its prompt."""
    if event.thread != MAIN_THREAD:
        return False
    if type(event) is SessionFacts:
        return event.kind in ("context", "turn_start")
    return type(event) is Message and event.role == "system"
