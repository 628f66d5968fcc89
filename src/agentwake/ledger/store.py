"""Writing what was collected from a source. Writing it twice changes nothing."""

import os
from itertools import chain
from typing import Any

import apsw
import msgspec

from agentwake.agents.homes import printable
from agentwake.agents.registry import all_agents
from agentwake.ledger.collect import Collected
from agentwake.ledger.rows import EVENT_COLUMNS, LARGEST_WINS, THREAD_COLUMNS


def _merged(column: str, function: str | None = None) -> str:
    both = f"{function}({column}, excluded.{column}), " if function else ""
    return f"{column} = coalesce({both}excluded.{column}, {column})"


_SOURCE_STATE = "fingerprint, reader_version, size, modified, rank, lines, records, problems, gone"
_ADD_SOURCE = f"""
INSERT OR IGNORE INTO sources (home, agent, path, part, {_SOURCE_STATE}) VALUES ({"?, " * 12} 0)
"""
_UPDATE_SOURCE = f"UPDATE sources SET ({_SOURCE_STATE}) = ({'?, ' * 8} 0) WHERE id = ?"
_FIND_SOURCE = """
SELECT id, reader_version FROM sources WHERE (home, agent, path, part) = (?, ?, ?, ?)
"""
# A second statement is quicker than RETURNING, which makes a temporary table.
_PUT_SESSION = """
INSERT OR IGNORE INTO sessions (name, agent, user) VALUES (?, ?, ?);
SELECT id FROM sessions WHERE (name, agent, user) = (?, ?, ?)
"""
_THREAD_MERGES = {"started": "min", "ended": "max", "is_recorded": "max", "converses": "max"}
_PUT_THREAD = f"""
INSERT OR FAIL INTO threads (source, session, {", ".join(THREAD_COLUMNS)})
VALUES (?, ?{", ?" * len(THREAD_COLUMNS)})
ON CONFLICT DO UPDATE SET
    {", ".join(_merged(column, _THREAD_MERGES.get(column)) for column in THREAD_COLUMNS[2:])};
SELECT id, session FROM threads WHERE (source, declared_session, name) = (?, ?, ?)
"""
_EVENT_MERGES = {"time": "min"} | dict.fromkeys(LARGEST_WINS, "max")
_INTO_EVENTS = f"INTO events ({', '.join(EVENT_COLUMNS)}) VALUES"
_EVENT_VALUES = f"({', '.join('?' * len(EVENT_COLUMNS))})"
# Many rows to a statement, and no journal to undo one, halve the time of a first read.
_ROWS_AT_ONCE = 16
_ADD_EVENTS = f"INSERT OR FAIL {_INTO_EVENTS} {', '.join([_EVENT_VALUES] * _ROWS_AT_ONCE)}"
_PUT_EVENT = f"""
INSERT OR FAIL {_INTO_EVENTS} {_EVENT_VALUES}
ON CONFLICT DO UPDATE SET gone = 0,
    {", ".join(_merged(column, _EVENT_MERGES.get(column)) for column in EVENT_COLUMNS[3:])}
"""
_OF_SOURCE = "thread IN (SELECT id FROM threads WHERE source = ?)"
_DISCARD_READING = f"""
DELETE FROM events WHERE {_OF_SOURCE} AND NOT gone;
DELETE FROM threads WHERE source = ? AND NOT EXISTS (SELECT 1 FROM events WHERE thread = id)
"""


def store(connection: apsw.Connection, finished: list[Collected]) -> set[int]:
    """Returns the sessions that must be folded again."""
    changed: set[int] = set()
    new_rows: list[list[Any]] = []
    other_rows: list[list[Any]] = []
    for collected in finished:
        source_id, earlier_sessions = _put_source(connection, collected)
        changed |= earlier_sessions or set()
        job, thread_ids = collected.job, []
        for thread in collected.threads:
            name = thread.declared_session, job.agent, job.home.user
            declared = connection.execute(_PUT_SESSION, name + name).get
            identity = source_id, thread.declared_session, thread.name
            values = source_id, declared, *msgspec.structs.astuple(thread), *identity
            thread_id, session = connection.execute(_PUT_THREAD, values).get
            thread_ids.append(thread_id)
            changed |= {declared, session}
        rows = msgspec.msgpack.decode(collected.rows)
        for row in rows:
            row[0] = thread_ids[row[0]]
        (new_rows if earlier_sessions is None else other_rows).extend(rows)
    in_bulk = len(new_rows) - len(new_rows) % _ROWS_AT_ONCE
    groups = (new_rows[at : at + _ROWS_AT_ONCE] for at in range(0, in_bulk, _ROWS_AT_ONCE))
    connection.executemany(_ADD_EVENTS, (list(chain(*group)) for group in groups))
    connection.executemany(_PUT_EVENT, new_rows[in_bulk:] + other_rows)
    return changed


def _put_source(connection: apsw.Connection, collected: Collected) -> tuple[int, set[int] | None]:
    """Its row, and the sessions that it had; `None` if it is new."""
    job, source = collected.job, collected.job.source
    version = all_agents()[job.agent].version
    identity = printable(job.home.path), job.agent, os.fsencode(source.path), source.part
    state = (
        "" if collected.interrupted else source.fingerprint,
        version,
        source.size,
        source.modified,
        source.rank,
        collected.lines,
        collected.records,
        msgspec.msgpack.encode(collected.problems) if collected.problems else None,
    )
    connection.execute(_ADD_SOURCE, (*identity, *state))
    if connection.changes():
        source_id, sessions = connection.last_insert_rowid(), None
    else:
        source_id, known_version = connection.execute(_FIND_SOURCE, identity).get
        sessions = _clear(connection, collected, source_id, is_outdated=known_version != version)
        connection.execute(_UPDATE_SOURCE, (*state, source_id))
    # A tail without events leaves the threads unread, so the earlier checkpoint must stand.
    if collected.checkpoint and (collected.threads or not collected.resumed):
        query = "INSERT OR REPLACE INTO checkpoints VALUES (?, ?)"
        connection.execute(query, (source_id, collected.checkpoint))
    return source_id, sessions


def _clear(
    connection: apsw.Connection, collected: Collected, source_id: int, *, is_outdated: bool
) -> set[int]:
    """Prepare a known source's rows for its new ones, and return its sessions."""
    rows = connection.execute("SELECT session FROM threads WHERE source = ?", (source_id,))
    sessions = {session for (session,) in rows}
    is_whole = not collected.resumed and all(p.kind != "unreadable" for p in collected.problems)
    if is_whole and is_outdated:
        connection.execute(_DISCARD_READING, (source_id, source_id))
    elif is_whole:
        # Those that the source still holds are about to be written again.
        connection.execute(f"UPDATE events SET gone = 1 WHERE {_OF_SOURCE}", (source_id,))
    if not collected.checkpoint:
        connection.execute("DELETE FROM checkpoints WHERE source = ?", (source_id,))
    return sessions
