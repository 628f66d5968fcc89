"""What a ledger remembers of its pushes to one target under one host name."""

import time
from collections.abc import Iterable
from secrets import randbits

import msgspec
from msgspec import Struct, msgpack

from agentwake.fleet.rows import digest
from agentwake.fleet.schema import VERSION
from agentwake.history import History
from agentwake.model import Session


class Head(Struct, array_like=True):
    ledger_id: int = msgspec.field(default_factory=lambda: randbits(63))
    pushed_at: int = 0
    #: What was sent before this may have been lost.
    trusted_from: int = 0


class Receipt(Struct, array_like=True):
    """What the target holds of one session."""

    first_pushed_at: int
    valid_from: int = 0
    #: A digest of all that its rows were made from.
    inputs: int = 0
    #: A digest of each row, by its identity. Empty while it is in doubt what arrived.
    rows: dict[int, int] = {}


class Receipts:
    def __init__(self, history: History, destination: tuple[str, str]) -> None:
        self._notebook = history.notebook(f"fleet {VERSION} {digest(destination):x}")
        stored = self._notebook.read(None).get("head")
        self.head = msgpack.decode(stored, type=Head) if stored else Head()
        self._receipts = self._notebook.across_sessions("receipt")

    def begin(self, *, from_scratch: bool) -> None:
        """Give this push a time after all earlier ones, whatever the clock has done."""
        self.head.pushed_at = max(time.time_ns() // 1000, self.head.pushed_at + 1)
        if from_scratch:
            self.head.trusted_from = self.head.pushed_at
        self._notebook.write([(None, {"head": msgpack.encode(self.head)})])

    def of(self, session: Session) -> Receipt:
        if not (stored := self._receipts.get((session.user, session.agent, session.id))):
            return Receipt(self.head.pushed_at)
        receipt = msgpack.decode(stored, type=Receipt)
        is_trusted = receipt.valid_from >= self.head.trusted_from
        return receipt if is_trusted else Receipt(receipt.first_pushed_at)

    def keep(self, receipts: Iterable[tuple[Session, Receipt]]) -> None:
        self._notebook.write((s, {"receipt": msgpack.encode(receipt)}) for s, receipt in receipts)
