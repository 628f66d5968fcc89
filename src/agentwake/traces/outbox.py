"""What one destination has yet to get: the settled spans that it has not acknowledged."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import groupby
from math import inf

import msgspec
from msgspec import Struct, structs

from agentwake.history import History
from agentwake.locking import exclusively
from agentwake.model import Selection, Session
from agentwake.traces.delivery import Courier, Guard, Parcel, Receipt
from agentwake.traces.destinations import Destination
from agentwake.traces.span import (
    COST,
    MESSAGE,
    SOURCE_GONE,
    TOKEN_ATTRIBUTES,
    USAGE_SNAPSHOT,
    Span,
    span_id,
)
from agentwake.traces.tracer import Progress, Tracer

_MARK = "mark"
_FIGURES = (*TOKEN_ATTRIBUTES, COST)
_SHARED_PREFIXES = ("gen_ai.provider", "gen_ai.agent", "gen_ai.conversation", "asot.")


class _Mark(Struct, array_like=True):
    """All of a session's spans that had settled were sent, at this revision and in this period."""

    revision: int | None = None
    since: float = 0
    until: float = inf
    #: When the next of the others settles.
    due: float = inf

    @classmethod
    def read(cls, note: bytes | None) -> "_Mark":
        return msgspec.msgpack.decode(note, type=cls) if note else cls()

    def covers(self, session: Session, period: Selection, now: int) -> bool:
        since, until = _bounds(period)
        is_current = self.revision == session.revision and now < self.due
        return is_current and self.since <= since and until <= self.until


class Outbox:
    def __init__(
        self, history: History, destination: Destination, guard: Guard = nullcontext
    ) -> None:
        self._history, self._destination, self._guard = history, destination, guard
        self._name = f"traces-{span_id(destination.address)}"
        self._notebook = history.notebook(self._name)

    def send(
        self, sessions: list[Session], tracer: Tracer, progress: Progress | None = None
    ) -> Receipt:
        courier = Courier(self._destination, self._acknowledge, self._guard)
        with exclusively(self._history.store, self._name):
            now = time.time_ns() // 1000
            notes = self._notebook.across_sessions(_MARK)
            marks = [_Mark.read(notes.get((s.user, s.agent, s.id))) for s in sessions]
            changed = [
                (session, mark)
                for session, mark in zip(sessions, marks, strict=True)
                if not mark.covers(session, tracer.period, now)
            ]
            courier.deliver(self._parcels(changed, tracer, now, progress))
            if changed:
                self._notebook.write((s, {_MARK: msgspec.msgpack.encode(m)}) for s, m in changed)
        courier.receipt.waiting = [mark.due for mark in marks if mark.due < inf]
        return courier.receipt

    def _parcels(
        self,
        changed: list[tuple[Session, _Mark]],
        tracer: Tracer,
        now: int,
        progress: Progress | None,
    ) -> Iterator[Parcel]:
        """Moves each session's mark on, too."""
        traced = tracer.map(Tracer.parts, self._history, [s for s, _ in changed], progress)
        for (session, mark), parts in zip(changed, traced, strict=True):
            sent = self._notebook.read(session)
            settled = (span for part in parts if part.settles <= now for span in part.spans)
            yield from filter(None, (_news(session, span, sent) for span in settled))
            mark.revision, (mark.since, mark.until) = session.revision, _bounds(tracer.period)
            mark.due = min((part.settles for part in parts if part.settles > now), default=inf)

    def _acknowledge(self, parcels: list[Parcel]) -> None:
        self._notebook.write(
            (session, {key: value for parcel in group for key, value in parcel.notes.items()})
            for session, group in groupby(parcels, lambda parcel: parcel.session)
        )


def _news(session: Session, span: Span, sent: dict[str, bytes]) -> Parcel | None:
    """The span if it is new. If only its tokens have grown, a snapshot of the difference."""
    key = span_id(span.key)
    figures = [span.attributes.get(name, 0) for name in _FIGURES]
    # Once a transcript is gone, a prompt that went out with its response may seem to have none.
    if sent and span.name == MESSAGE and SOURCE_GONE in span.attributes:
        return None
    if key not in sent:
        return Parcel(session, span, {key: msgspec.msgpack.encode(figures if any(figures) else [])})
    earlier = msgspec.msgpack.decode(sent[key]) or [0] * len(_FIGURES)
    growth = {
        n: new - old for n, new, old in zip(_FIGURES, figures, earlier, strict=True) if new > old
    }
    if not growth.keys() - {COST}:
        return None
    figures = list(map(max, figures, earlier))
    kept = (*_SHARED_PREFIXES, "gen_ai.response.model")
    attributes = {n: v for n, v in span.attributes.items() if n.startswith(kept) and n != COST}
    snapshot = structs.replace(
        span,
        name=USAGE_SNAPSHOT,
        id=span_id(span.id, *map(str, figures[: len(TOKEN_ATTRIBUTES)])),
        start=span.end,
        attributes=attributes | growth | {"asot.event_type": "usage", "asot.adds_to": span.id},
    )
    return Parcel(session, snapshot, {key: msgspec.msgpack.encode(figures)})


def _bounds(period: Selection) -> tuple[float, float]:
    return period.since or 0, inf if period.until is None else period.until
