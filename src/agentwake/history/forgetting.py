"""Erasing sessions, or a period of them, from archive and ledger."""

import time
from collections.abc import Collection, Iterable
from pathlib import Path

import apsw

from agentwake.archive import erasing as from_archive
from agentwake.archive.file import Archive, one_writer_at_a_time
from agentwake.ledger import erasing as from_ledger
from agentwake.ledger.forgotten import ANY_SESSION, FOREVER, Forgotten, Period
from agentwake.ledger.queries import places, select_sessions, session_row
from agentwake.ledger.schema import explained
from agentwake.model import Selection, Session


class Erasure:
    """What would be erased. Nothing is, until `run`."""

    def __init__(
        self,
        connection: apsw.Connection,
        store: Path,
        sessions: Iterable[Session],
        selection: Selection,
        agents: Collection[tuple[str, str]],
    ) -> None:
        """For `agents`, by user and name, the period goes from every session, now and later."""
        self._connection, self._store, self._agents = connection, store, agents
        self._period = period = _period(selection)
        with explained(store):
            rows = {session_row(connection, session): session for session in sessions}
            # The ledger may know those users' sessions from other homes too, such as a former one.
            known = select_sessions(connection, places(connection), selection)
            rows = {r: s for r, s in known.items() if (s.user, s.agent) in agents} | rows
            # A session can span a period and have nothing in it.
            self._rows = {
                row: session
                for row, session in rows.items()
                if _lies_within(session, period) or from_ledger.has_events(connection, row, period)
            }
            self._copies = from_ledger.copies_in_forks(connection, set(self._rows), period)
        self.sessions = list(self._rows.values())
        #: The ids of other sessions, which lose their copy of what is erased.
        self.forks = sorted(copy.name for copy in self._copies if copy.session not in self._rows)

    def run(self) -> None:
        connection, archive = self._connection, Archive.beside(self._store)
        since, until = self._period
        # A period ends now at the latest, so that work yet to be done is recorded.
        now = time.time_ns() // 1000
        cuts = [(c.session, (c.since, c.until), (c.since, c.until)) for c in self._copies]
        for row, session in self._rows.items():
            period = since, min(until, max(now, (session.ended or 0) + 1))
            if self._period == FOREVER or session.started is None:
                period = FOREVER
            # Undated text, such as a title, goes only with the whole session.
            cuts.append((row, period, FOREVER if _lies_within(session, self._period) else period))
        with one_writer_at_a_time(self._store), explained(self._store):
            lasting, at_present = Forgotten.load(connection), Forgotten.load(connection)
            lasting.add([(*agent, ANY_SESSION) for agent in self._agents], (since, min(until, now)))
            all_names = set()
            for row, period, period_in_archive in cuts:
                all_names |= (names := from_ledger.names_of(connection, row))
                lasting.add(names, period)
                at_present.add(names, period_in_archive)
            # The archive first: until the ledger has let go, the same command can be given again.
            from_archive.erase(archive, at_present, all_names)
            from_ledger.forget(connection, lasting, {row for row, _, _ in cuts})


def _period(selection: Selection) -> Period:
    since, until = selection.since, selection.until
    if since is None and until is None:
        return FOREVER
    return max(since or 0, 1), FOREVER[1] if until is None else until


def _lies_within(session: Session, period: Period) -> bool:
    ended = session.ended or session.modified
    return period[0] <= (session.started or ended) and ended < period[1]
