"""What an output must remember between runs, kept in the ledger beside its session."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import apsw

from agentwake.ledger.queries import session_row
from agentwake.ledger.schema import explained, writing
from agentwake.model import Session


class Notebook:
    """Named values per session, or under `None` for the whole book. None may hold text."""

    def __init__(self, connection: apsw.Connection, store: Path | None, name: str) -> None:
        self._connection, self._store, self._name = connection, store, name

    def read(self, session: Session | None) -> dict[str, bytes]:
        with explained(self._store):
            query = "SELECT key, value FROM notes WHERE book = ? AND session = ?"
            return dict(self._connection.execute(query, (self._name, self._row(session))))

    def across_sessions(self, key: str) -> dict[tuple[str, str, str], bytes]:
        """One key's value for every session that has it, by user, agent and session id."""
        with explained(self._store):
            rows = self._connection.execute(
                """SELECT user, agent, name, value FROM sessions AS s
                   CROSS JOIN notes ON (book, session, key) = (?, s.id, ?)""",
                (self._name, key),
            )
            return {(user, agent, name): value for user, agent, name, value in rows}

    def write(self, pages: Iterable[tuple[Session | None, Mapping[str, bytes]]]) -> None:
        """Add or replace values, all of them or none."""
        with explained(self._store), writing(self._connection):
            for session, values in pages:
                # Another command may have erased the session meanwhile.
                if row := self._row(session):
                    self._connection.executemany(
                        "INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?)",
                        [(self._name, row, key, value) for key, value in values.items()],
                    )

    def _row(self, session: Session | None) -> int:
        return session_row(self._connection, session) if session else -1
