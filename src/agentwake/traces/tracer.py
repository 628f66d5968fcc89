"""A session's spans: their ids, their times and their places in a trace."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal, TypeVar

from msgspec import Struct

from agentwake.agents.registry import all_agents
from agentwake.history import EVERYTHING, History
from agentwake.history.transcript import Transcript
from agentwake.model import (
    AnyEvent,
    Error,
    Message,
    Selection,
    Session,
    SessionFacts,
    ToolCall,
    ToolStep,
    Unknown,
    Usage,
    in_period,
)
from agentwake.pricing import Prices
from agentwake.privacy.redaction import Redactor
from agentwake.traces import cutting
from agentwake.traces.conventions import Describer, Draft
from agentwake.traces.outline import Call, Exchange, Outline, Strand, Turn, time_of
from agentwake.traces.preparing import Invented, prepared
from agentwake.traces.resource import Resource
from agentwake.traces.settling import session_settling_time, settling_times
from agentwake.traces.span import MESSAGE, USAGE_SNAPSHOT, Span, span_id, trace_id

TracePer = Literal["session", "turn"]
#: Called with the sessions done so far and the sessions to do.
Progress = Callable[[int, int], None]
Result = TypeVar("Result")

_INVENTED = "asot.time_invented"
_TOOL_ERRORS = {"tool_failed": "tool reported an error result", "tool_denied": "tool was denied"}


class Part(Struct):
    """Spans that stop changing at the same time: a turn's, or a session's root."""

    spans: list[Span]
    settles: int


class Tracer(Struct, kw_only=True):
    """All that shapes the spans. It can be handed to another process."""

    redactor: Redactor
    prices: Prices
    resource: Resource
    trace_per: TracePer = "session"
    period: Selection = EVERYTHING
    #: The longest that any attribute may be.
    limit: int | None = None
    #: The users, agents and ids of sessions whose id an earlier user's session has too.
    namesakes: frozenset[tuple[str, str, str]] = frozenset()

    def map(
        self,
        function: Callable[["Tracer", Transcript], Result],
        history: History,
        sessions: list[Session],
        progress: Progress | None,
    ) -> Iterator[Result]:
        """A result for each session, from all cores."""
        if not sessions:
            return
        # Looked up once here, and not again in every worker.
        self.prices.learn(history.tallies(self.period))
        self.namesakes = _namesakes(history.sessions(self.period, empty=True))
        for done, result in enumerate(history.map(partial(function, self), sessions), 1):
            if progress:
                progress(done, len(sessions))
            yield result

    def parts(self, transcript: Transcript) -> list[Part]:
        parts = list(_SessionTracer(self, transcript).parts())
        if self.limit:
            for part in parts:
                part.spans = [cutting.shortened(span, self.limit) for span in part.spans]
        return parts

    def spans(self, transcript: Transcript) -> list[Span]:
        """Each root comes after its children."""
        return [span for part in self.parts(transcript) for span in part.spans]


class _SessionTracer:
    def __init__(self, tracer: Tracer, transcript: Transcript) -> None:
        self.tracer, self.transcript = tracer, transcript
        session = self.session = transcript.session
        self.outline = Outline(prepared(transcript, tracer.redactor), transcript.threads)
        self.describe = Describer(session, self.outline.call_ids, tracer.redactor, tracer.prices)
        self.resource = tracer.resource.of(session.user)
        self.names = [all_agents()[session.agent].vendor, session.id]
        if (session.user, session.agent, session.id) in tracer.namesakes:
            self.names.append(session.user)
        self.trace_id = trace_id(*self.names)
        self.counted_times = {(e.kind, e.key): e.time for e in transcript.entries}
        self.used_call_ids: set[str] = set()
        #: The spans of sub-agents whose parent is yet to be made, by its `id()`.
        self.nested: dict[int, list[Span]] = {}
        #: What all spans of the thread at hand have. A turn's main thread is done last.
        self.shared: Draft = {}

    def parts(self) -> Iterator[Part]:
        turns = self.outline.turns
        everything: list[Span] = []
        settling = settling_times(turns, self.session)
        for turn, settles in zip(turns, settling, strict=True):
            if self.tracer.trace_per == "turn":
                self.trace_id = trace_id(*self.names, turn.key)
            if not (spans := self._turn(turn)):
                continue
            if self.tracer.trace_per == "turn":
                summary = self._summarised(turn.main)
                spans.append(self._root(f"turn:{turn.key}", spans, turn.event_count, summary))
            everything += spans
            yield Part(spans, settles)
        if everything and self.tracer.trace_per == "session":
            whole = Exchange(_summary(turns[0].main).inputs, _summary(turns[-1].main).outputs)
            events = sum(turn.event_count for turn in turns)
            root = self._root("__session_root__", everything, events, self.describe.preview(whole))
            yield Part([root], max(session_settling_time(self.session), *settling))

    def _root(self, key: str, children: list[Span], event_count: int, draft: Draft) -> Span:
        paths = [stored.source.path for _, stored in self.transcript.sources]
        draft = self.describe.root(paths or [self.session.path], event_count) | draft
        return self._agent_span(key, children, draft)

    def _summarised(self, strand: Strand) -> Draft:
        summary = _summary(strand)
        return self.describe.messages(summary) | self.describe.preview(summary)

    def _turn(self, turn: Turn) -> list[Span]:
        for strand in reversed(turn.subagents):
            if spans := self._strand(strand):
                draft = self.describe.subagent(strand.thread)
                draft |= self._summarised(strand)
                spans.append(self._agent_span(f"thread:{strand.thread.id}", spans, draft))
                self.nested.setdefault(id(strand.parent or turn.main), []).extend(spans)
        return self._strand(turn.main)

    def _strand(self, strand: Strand) -> list[Span]:
        self.shared = self.describe.thread(strand.thread)
        spans = []
        for item in strand.items:
            if isinstance(item, Exchange):
                spans += self._exchange(item)
            elif isinstance(item, Call):
                spans += self._call(item)
            else:
                spans += self._moment(item)
        return spans + self.nested.pop(id(strand), [])

    def _agent_span(self, key: str, children: list[Span], draft: Draft) -> Span:
        start, end = min(span.start for span in children), max(span.end for span in children)
        if all(_INVENTED in span.attributes for span in children):
            start = Invented(start)
        name = draft.get("gen_ai.agent.name") or self.shared["gen_ai.agent.name"]
        return _adopting(self._span(key, f"invoke_agent {name}", start, end, draft), children)

    def _exchange(self, exchange: Exchange) -> list[Span]:
        response, events = exchange.response, [*exchange.inputs, *exchange.outputs]
        if response is None:
            messages = [event for event in events if isinstance(event, Message)]
            first = min(messages, key=lambda message: message.role != "user", default=None)
            if first is None or not self._is_wanted("prompt", first):
                return []
            draft = self.describe.origin(first, "turn") | self.describe.messages(exchange)
            times = [time_of(message) for message in messages]
            return [self._span(f"message:{first.key}", MESSAGE, min(times), max(times), draft)]
        if not self._is_wanted("response", response):
            return []
        draft = self.describe.origin(response, "turn") | self.describe.chat(response)
        draft |= self.describe.usage(response, self._counted_time("response", response))
        draft |= self.describe.messages(exchange)
        outputs = [time_of(event) for event in exchange.outputs]
        end = max(outputs) if outputs and self._outlasts_call(exchange) else time_of(response)
        start = response.started
        if start is None:
            # The request went out when its last input was ready.
            asked = map(time_of, exchange.inputs[-1:])
            start, draft["asot.start_inferred"] = min([*asked, *outputs, end]), True
        name = f"chat {draft['gen_ai.request.model'] or ''}".rstrip()
        return [self._span(f"response:{response.key}", name, start, end, draft)]

    def _outlasts_call(self, exchange: Exchange) -> bool:
        """Some agents record a response only after running its calls, or give it no time."""
        assert exchange.response
        recorded = time_of(exchange.response)
        calls = (self.outline.calls[e.key] for e in exchange.outputs if type(e) is ToolCall)
        results = (time_of(call.result) for call in calls if call.result)
        return isinstance(recorded, Invented) or any(time <= recorded for time in results)

    def _call(self, item: Call) -> list[Span]:
        call, result = item.call, item.result
        first, last = call or result, result or call
        assert first and last
        children = [span for step in item.steps for span in self._moment(step)]
        children += self.nested.pop(id(item), [])
        if not (children or self._is_wanted("call", first)):
            return []
        call_id = self.outline.call_ids.get(first.key, first.key)
        draft = self.describe.origin(first, "tool") | self.describe.tool(call, result)
        draft["gen_ai.operation.name"] = "execute_tool"
        draft["gen_ai.tool.call.id"] = self.describe.name(call_id)
        draft["asot.tool.completeness"] = (
            "call_and_result" if call and result else "call_only" if call else "result_only"
        )
        name = f"execute_tool {draft.get('gen_ai.tool.name') or ''}".rstrip()
        # Some gateways give many calls one id, which then names only the first one's span.
        id_name = None if call_id in self.used_call_ids else call_id
        self.used_call_ids.add(call_id)
        span = self._span(f"call:{first.key}", name, time_of(first), time_of(last), draft, id_name)
        span.error = _TOOL_ERRORS.get(draft.get("error.type", ""))
        return [*children, _adopting(span, children)]

    def _moment(self, event: AnyEvent) -> list[Span]:
        """The span of an event that has no duration."""
        describe, error = self.describe, None
        if not self._is_wanted("usage" if isinstance(event, Usage) else "", event):
            return []
        if isinstance(event, SessionFacts):
            name, kind, draft = "asot.session_event", "session", describe.facts(event)
        elif isinstance(event, Usage):
            name, kind = USAGE_SNAPSHOT, "usage"
            draft = describe.usage(event, self._counted_time("usage", event))
        elif isinstance(event, ToolStep):
            name, kind, draft = "asot.tool_step", "tool", describe.tool(event, event)
            error = _TOOL_ERRORS.get(draft.get("error.type", ""))
        elif isinstance(event, Error):
            name, kind = "asot.error_event", "error"
            draft = {"error.type": describe.name(event.type)}
            error = event.message or draft["error.type"]
        else:
            assert isinstance(event, Unknown) and event.origin
            name, kind = "asot.unknown_event", "unknown"
            draft = {"asot.raw": cutting.as_attribute(event.origin.record)}
        time, draft = time_of(event), describe.origin(event, kind) | draft
        span = self._span(f"{kind}:{event.key}", name, time, time, draft)
        span.error = error
        return [span]

    def _span(
        self, key: str, name: str, start: int, end: int, draft: Draft, id_name: str | None = None
    ) -> Span:
        attributes = {k: value for k, value in (self.shared | draft).items() if value is not None}
        if type(start) is Invented or type(end) is Invented or end < start:
            attributes[_INVENTED] = True
        own_id = span_id(*self.names, id_name or key)
        start, end = int(start), int(max(start, end))
        return Span(key, name, self.trace_id, own_id, None, start, end, attributes, self.resource)

    def _counted_time(self, kind: str, event: AnyEvent) -> int:
        """The time under which `usage` counts and prices an event."""
        return self.counted_times.get((kind, event.key)) or time_of(event)  # type: ignore[arg-type]

    def _is_wanted(self, kind: str, event: AnyEvent) -> bool:
        return in_period(self._counted_time(kind, event), self.tracer.period)


def _namesakes(sessions: list[Session]) -> frozenset[tuple[str, str, str]]:
    first_users: dict[tuple[str, str], str] = {}
    names = sorted((session.user, session.agent, session.id) for session in sessions)
    return frozenset(name for name in names if first_users.setdefault(name[1:], name[0]) != name[0])


def _adopting(parent: Span, spans: list[Span]) -> Span:
    for span in spans:
        span.parent_id = span.parent_id or parent.id
    return parent


def _summary(strand: Strand) -> Exchange:
    """A thread's prompt or task, and its last answer: what backends show in a list of traces."""
    exchanges = [item for item in strand.items if isinstance(item, Exchange)]
    told = [e for exchange in exchanges for e in exchange.inputs if isinstance(e, Message)]
    said = [e for exchange in exchanges for e in exchange.outputs if isinstance(e, Message)]
    prompts = [message for message in told if message.role == "user"]
    opening = [e for exchange in exchanges[:1] for e in exchange.inputs if isinstance(e, Message)]
    answers = [message for message in said if not message.thinking]
    return Exchange([*(prompts[:1] or opening[-1:])], [*answers[-1:]])
