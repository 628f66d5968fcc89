"""Writing what was collected from a source. Writing it twice changes nothing."""

import os
from itertools import chain

import apsw
import msgspec

from agentwake.agents.homes import printable
from agentwake.agents.registry import all_agents
from agentwake.ledger.collect import Collected
from agentwake.ledger.rows import EVENT_COLUMNS, LARGEST_WINS, THREAD_COLUMNS


def _merged(column: str, function: str | None = None) -> str:
    both = f"{function}({column}, excluded.{column}), " if function else ""
    return f"{column} = coalesce({both}excluded.{column}, {column})"


_PUT_SOURCE = """
INSERT INTO sources (home, agent, path, part, fingerprint, reader_version, gone, size, modified,
                     rank, lines, records, problems)
VALUES (?, ?, ?, ?, ?, ?, 0, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET fingerprint = ?5, reader_version = ?6, gone = 0, size = ?7, modified = ?8,
                          rank = ?9, lines = ?10, records = ?11, problems = ?12
RETURNING id
"""
_PUT_SESSION = """
INSERT INTO sessions (name, agent, user) VALUES (?, ?, ?)
ON CONFLICT DO UPDATE SET revision = revision RETURNING id
"""
_THREAD_MERGES = {"started": "min", "ended": "max", "is_recorded": "max", "converses": "max"}
_PUT_THREAD = f"""
INSERT INTO threads (source, session, {", ".join(THREAD_COLUMNS)})
VALUES (?, ?{", ?" * len(THREAD_COLUMNS)})
ON CONFLICT DO UPDATE SET {", ".join(_merged(c, _THREAD_MERGES.get(c)) for c in THREAD_COLUMNS[2:])}
RETURNING id, session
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


def store(connection: apsw.Connection, collected: Collected) -> set[int]:
    """Returns the sessions that must be folded again."""
    job, source = collected.job, collected.job.source
    version = all_agents()[job.agent].version
    identity = printable(job.home.path), job.agent, os.fsencode(source.path), source.part
    changed = _clear(connection, collected, identity, version)
    is_known = bool(changed)
    source_id = connection.execute(
        _PUT_SOURCE,
        (
            *identity,
            "" if collected.interrupted else source.fingerprint,
            version,
            source.size,
            source.modified,
            source.rank,
            collected.lines,
            collected.records,
            msgspec.msgpack.encode(collected.problems) if collected.problems else None,
        ),
    ).get
    if not collected.resumed or collected.threads or not collected.checkpoint:
        connection.execute("DELETE FROM checkpoints WHERE source = ?", (source_id,))
        if collected.checkpoint:
            connection.execute(
                "INSERT INTO checkpoints VALUES (?, ?)", (source_id, collected.checkpoint)
            )
    thread_ids = []
    for thread in collected.threads:
        name = thread.declared_session, job.agent, job.home.user
        declared = connection.execute(_PUT_SESSION, name).get
        values = source_id, declared, *msgspec.structs.astuple(thread)
        thread_id, session = connection.execute(_PUT_THREAD, values).get
        thread_ids.append(thread_id)
        changed |= {declared, session}
    rows = msgspec.msgpack.decode(collected.rows)
    for row in rows:
        row[0] = thread_ids[row[0]]
    in_bulk = 0 if is_known else len(rows) - len(rows) % _ROWS_AT_ONCE
    connection.executemany(
        _ADD_EVENTS,
        (list(chain(*rows[at : at + _ROWS_AT_ONCE])) for at in range(0, in_bulk, _ROWS_AT_ONCE)),
    )
    connection.executemany(_PUT_EVENT, rows[in_bulk:])
    return changed


def _clear(
    connection: apsw.Connection, collected: Collected, identity: tuple[object, ...], version: int
) -> set[int]:
    """Prepare a known source's rows for its new ones, and return its sessions."""
    known = connection.execute(
        "SELECT id, reader_version FROM sources WHERE (home, agent, path, part) = (?, ?, ?, ?)",
        identity,
    ).get
    if known is None:
        return set()
    source_id, known_version = known
    is_whole = not collected.resumed and all(p.kind != "unreadable" for p in collected.problems)
    if is_whole and known_version != version:
        connection.execute(f"DELETE FROM events WHERE {_OF_SOURCE} AND NOT gone", (source_id,))
    elif is_whole:
        # Those that the source still holds are about to be written again.
        connection.execute(f"UPDATE events SET gone = 1 WHERE {_OF_SOURCE}", (source_id,))
    sessions = connection.execute("SELECT session FROM threads WHERE source = ?", (source_id,))
    return {session for (session,) in sessions}
