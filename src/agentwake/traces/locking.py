"""Taking turns with other processes that send to the same place."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from agentwake.ledger.schema import explained

_RETRY_SECONDS = 0.1


@contextmanager
def exclusively(store: Path | None, name: str) -> Iterator[None]:
    """Waits its turn. SQLite's lock on an empty file works everywhere, and ends with a kill."""
    with explained(store):
        lock = apsw.Connection(f"{store}-{name}.lock" if store else "")
    with closing(lock):
        with explained(store):
            while not _take(lock):
                time.sleep(_RETRY_SECONDS)
        yield


def _take(lock: apsw.Connection) -> bool:
    try:
        lock.execute("PRAGMA journal_mode = off; BEGIN IMMEDIATE").fetchall()
    except apsw.BusyError:
        return False
    return True
