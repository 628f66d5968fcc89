"""Sending spans in bounded batches, each of which is acknowledged before the next one goes."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext

import msgspec
from msgspec import Struct

from agentwake.history import History
from agentwake.model import Session
from agentwake.traces.cutting import LEAST_LIMIT, shortened
from agentwake.traces.destinations import Destination
from agentwake.traces.failures import TooLargeError
from agentwake.traces.span import Span
from agentwake.traces.tracer import Progress, Tracer

MAX_BATCH_SPANS = 512
# In either encoding, a request stays below the 4 MiB that a later hop over gRPC would allow.
MAX_BATCH_BYTES = 3 << 20
_ATTRIBUTE_OVERHEAD = 40

Guard = Callable[[], AbstractContextManager[object]]


class Receipt(Struct):
    """How much a destination has taken, and how much of that it then rejected."""

    sessions: int = 0
    spans: int = 0
    rejected: int = 0
    #: For each session with spans that were held back, when the next of them settle.
    waiting: list[float] = []

    def __str__(self) -> str:
        return f"{self.sessions} session(s) / {self.spans} span(s)"

    def rejection(self, destination: str) -> str:
        return (
            f"{destination} rejected {self.rejected} of {self.spans} span(s)."
            " OTLP does not say which, and forbids sending them again"
        )


class Parcel(Struct):
    session: Session
    span: Span
    #: What to write in the ledger once the span has arrived.
    notes: dict[str, bytes] = {}


class Courier:
    """`guard` surrounds each request together with the call of `on_arrival` that follows it."""

    def __init__(
        self,
        destination: Destination,
        on_arrival: Callable[[list[Parcel]], None] = lambda _: None,
        guard: Guard = nullcontext,
    ) -> None:
        self.receipt = Receipt()
        self._destination, self._on_arrival, self._guard = destination, on_arrival, guard
        self._room = MAX_BATCH_BYTES
        self._last_session: Session | None = None

    def deliver(self, parcels: Iterable[Parcel]) -> Receipt:
        batch: list[Parcel] = []
        size = 0
        for parcel in parcels:
            parcel.span, own_size = _fitted(parcel.span, MAX_BATCH_BYTES)
            if batch and (len(batch) == MAX_BATCH_SPANS or size + own_size > self._room):
                self._send(batch)
                batch, size = [], 0
            batch.append(parcel)
            size += own_size
        if batch:
            self._send(batch)
        return self.receipt

    def _send(self, batch: list[Parcel]) -> None:
        try:
            with self._guard():
                rejected = self._destination.send([parcel.span for parcel in batch])
                self._on_arrival(batch)
        except TooLargeError:
            if len(batch) > 1:
                self._room = min(self._room, sum(_size(parcel.span) for parcel in batch) // 2)
                self.deliver(batch)
                return
            refused = batch[0].span
            batch[0].span, size = _fitted(refused, _size(refused) // 2)
            if size >= _size(refused):
                raise
            self._send(batch)
            return
        self.receipt.spans += len(batch)
        self.receipt.rejected += rejected
        for parcel in batch:
            self.receipt.sessions += parcel.session is not self._last_session
            self._last_session = parcel.session


def send_all(
    history: History,
    sessions: list[Session],
    tracer: Tracer,
    destination: Destination,
    progress: Progress,
) -> Receipt:
    traced = zip(sessions, tracer.map(Tracer.spans, history, sessions, progress), strict=True)
    return Courier(destination).deliver(
        Parcel(session, span) for session, spans in traced for span in spans
    )


def _fitted(span: Span, room: int) -> tuple[Span, int]:
    """The span, with its texts cut if it would not fit, and its size."""
    fitted, limit = span, room
    while (size := _size(fitted)) > room and limit > LEAST_LIMIT:
        limit = max(limit // 2, LEAST_LIMIT)
        fitted = shortened(span, limit)
    return fitted, size


def _size(span: Span) -> int:
    """About as many bytes as it takes in JSON, the larger encoding."""
    texts = msgspec.json.encode((span.attributes, span.error))
    return len(texts) + _ATTRIBUTE_OVERHEAD * len(span.attributes)
