"""Erasing sessions, or a period of them, from archive and ledger."""

import time
from collections.abc import Iterable

import apsw

from agentwake.archive import erasing as from_archive
from agentwake.archive.file import Archive
from agentwake.ledger import erasing as from_ledger
from agentwake.ledger.forgotten import ANY_SESSION, FOREVER, Forgotten, Period
from agentwake.ledger.queries import session_row
from agentwake.model import Selection, Session


def is_affected(connection: apsw.Connection, session: Session, selection: Selection) -> bool:
    """A session can span a period and have nothing in it."""
    period = _period(selection)
    return _lies_within(session, period) or from_ledger.has_events(
        connection, session_row(connection, session), period
    )


def forget(
    connection: apsw.Connection,
    archive: Archive,
    sessions: list[Session],
    selection: Selection,
    agents: Iterable[tuple[str, str]],
) -> None:
    """The period also stays erased in any session found later for `agents`, by user and name."""
    period, now = _period(selection), time.time_ns() // 1000
    with archive.locked():
        lasting, in_archive = Forgotten.load(connection), Forgotten.load(connection)
        rows, all_names = set(), set()
        for session in sessions:
            rows.add(row := session_row(connection, session))
            all_names |= (names := from_ledger.names_of(connection, row))
            # A period ends now at the latest, so that work yet to be done is recorded.
            until = min(period[1], max(now, (session.ended or 0) + 1))
            has_period = period != FOREVER and session.started is not None
            lasting.add(names, (period[0], until) if has_period else FOREVER)
            # Undated text, such as a title, goes only with the whole session.
            in_archive.add(names, FOREVER if _lies_within(session, period) else period)
        lasting.add([(*agent, ANY_SESSION) for agent in agents], (period[0], min(period[1], now)))
        # The archive first: until the ledger has let go, the same command can be given again.
        from_archive.erase(archive, in_archive, all_names)
        from_ledger.forget(connection, lasting, rows)


def _period(selection: Selection) -> Period:
    since, until = selection.since, selection.until
    if since is None and until is None:
        return FOREVER
    return max(since or 0, 1), FOREVER[1] if until is None else until


def _lies_within(session: Session, period: Period) -> bool:
    ended = session.ended or session.modified
    return period[0] <= (session.started or ended) and ended < period[1]
