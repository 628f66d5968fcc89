"""The ledger's tables, and opening the file."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from agentwake.errors import AgentwakeError
from agentwake.files import create_private

APPLICATION_ID = int.from_bytes(b"AGWK")
_BUSY_SECONDS = 120
_PAGE_BYTES = 16_384
_PAGES_PER_CHECKPOINT = 4096

# Values of `events.kind` and `events.outcome`. Outcomes fold to the largest.
PROMPT, RESPONSE, CALL, USAGE, SESSION_TOTAL, THREAD_TOTAL = range(6)
KINDS = ("prompt", "response", "call", "usage")
OUTCOMES = ("ok", "failed", "denied")
COUNTERS = ("input", "output", "cache_read", "cache_write", "cache_write_1h", "reasoning")

_FIRST_FORMAT = """
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    home TEXT NOT NULL, agent TEXT NOT NULL, path BLOB NOT NULL, part TEXT NOT NULL,
    fingerprint TEXT NOT NULL, reader_version INTEGER NOT NULL, gone INTEGER NOT NULL,
    size INTEGER NOT NULL, modified INTEGER NOT NULL, rank INTEGER NOT NULL,
    lines INTEGER,  -- read so far, of an append-only file
    records INTEGER NOT NULL, problems BLOB,
    UNIQUE (home, agent, path, part)
);
-- Where to resume a source. Like `listings`, only a cache.
CREATE TABLE checkpoints (source INTEGER PRIMARY KEY, checkpoint BLOB NOT NULL);
CREATE TABLE listings (path BLOB PRIMARY KEY, listing BLOB NOT NULL);

-- All but the first four columns are worked out by the fold.
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY, user TEXT NOT NULL, agent TEXT NOT NULL, name TEXT NOT NULL,
    family INTEGER,  -- sessions that share events or totals, and so fold together
    revision INTEGER NOT NULL DEFAULT 0,
    project_path TEXT, checkout TEXT, branch TEXT, repository TEXT, agent_version TEXT,
    model TEXT, forked_from TEXT, started INTEGER, ended INTEGER, modified INTEGER,
    is_conversation INTEGER, gone INTEGER, path TEXT, size INTEGER,
    UNIQUE (name, agent, user)
);
CREATE INDEX sessions_by_family ON sessions (family) WHERE family IS NOT NULL;

-- What one source says of one thread. The main thread's name is ''.
CREATE TABLE threads (
    id INTEGER PRIMARY KEY, source INTEGER NOT NULL, session INTEGER NOT NULL,
    declared_session TEXT NOT NULL, name TEXT NOT NULL,
    is_recorded INTEGER NOT NULL,  -- 0 if the source only mentions the thread
    converses INTEGER NOT NULL,
    project_path TEXT, checkout TEXT, branch TEXT, repository TEXT, agent_version TEXT,
    model TEXT, forked_from TEXT, parent TEXT, started_by TEXT, subagent TEXT,
    started INTEGER, ended INTEGER,
    label TEXT, outranked INTEGER NOT NULL DEFAULT 0,  -- both set by the fold
    UNIQUE (source, declared_session, name)
);
CREATE INDEX threads_by_session ON threads (session);
CREATE INDEX threads_by_name ON threads (name) WHERE name <> '';

-- A row per source and countable event, as read. Where rows share a key, the fold counts a
-- derived row in their place; what a running total holds beyond them is a derived row too.
CREATE TABLE events (
    thread INTEGER NOT NULL, kind INTEGER NOT NULL, key TEXT NOT NULL,
    derived INTEGER NOT NULL DEFAULT 0, counted INTEGER NOT NULL DEFAULT 1,
    gone INTEGER NOT NULL DEFAULT 0,
    time INTEGER, ended INTEGER, model TEXT, branch TEXT,
    name TEXT,  -- a call's tool, or a total's series
    action TEXT, mcp_server TEXT, outcome INTEGER,
    input INTEGER, output INTEGER, cache_read INTEGER, cache_write INTEGER,
    cache_write_1h INTEGER, reasoning INTEGER, cost REAL, cost_share REAL,
    PRIMARY KEY (thread, kind, key, derived)
) WITHOUT ROWID;
CREATE INDEX events_by_key ON events (key);
CREATE INDEX totals_by_series ON events (name) WHERE kind = 4;

-- Counted events summed by quarter of an hour, the step between time zones.
CREATE TABLE tallies (
    session INTEGER NOT NULL, time INTEGER NOT NULL, subagent TEXT, branch TEXT, model TEXT,
    context INTEGER NOT NULL, prompts INTEGER NOT NULL, responses INTEGER NOT NULL,
    calls INTEGER NOT NULL, cost REAL, input INTEGER, output INTEGER, cache_read INTEGER,
    cache_write INTEGER, cache_write_1h INTEGER, reasoning INTEGER
);
CREATE INDEX tallies_by_session ON tallies (session);

-- What outputs must remember, such as which spans a backend has acknowledged.
CREATE TABLE notes (
    book TEXT NOT NULL, session INTEGER NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL,
    PRIMARY KEY (book, session, key)
) WITHOUT ROWID;

-- The periods of sessions that `forget` erased, and the sources that held nothing else.
CREATE TABLE forgotten (
    digest BLOB NOT NULL, since INTEGER NOT NULL, until INTEGER NOT NULL,
    PRIMARY KEY (digest, since, until)
) WITHOUT ROWID;
CREATE TABLE forgotten_sources (digest BLOB PRIMARY KEY, fingerprint BLOB NOT NULL) WITHOUT ROWID;
"""

#: Format version N is what the first N of these give. A released one is never edited.
MIGRATIONS = (_FIRST_FORMAT,)


def connect(path: Path | None) -> apsw.Connection:
    """Open or create a ledger; without a path, one that vanishes when it is closed."""
    with explained(path):
        if path is not None:
            create_private(path)
        connection = apsw.Connection(str(path or ""))
        connection.set_busy_timeout(_BUSY_SECONDS * 1000)
        connection.pragma("cache_size", -32_000)
        connection.pragma("synchronous", "normal" if path else "off")
        # A first read rewrites the index of keys with each commit; it is copied out once.
        connection.wal_autocheckpoint(_PAGES_PER_CHECKPOINT)
        if _format_version(connection, path) < len(MIGRATIONS):
            connection.pragma("page_size", _PAGE_BYTES)
            if path is not None:
                _use_write_ahead_log(connection)
            with writing(connection):
                for migration in MIGRATIONS[_format_version(connection, path) :]:
                    connection.execute(migration)
                connection.pragma("application_id", APPLICATION_ID)
                connection.pragma("user_version", len(MIGRATIONS))
        return connection


def _format_version(connection: apsw.Connection, path: Path | None) -> int:
    application, version, tables = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)"
        " FROM pragma_application_id, pragma_user_version"
    ).get
    if tables and application != APPLICATION_ID:
        raise AgentwakeError(f"{path} is some other program's database; it was left as it is")
    if version > len(MIGRATIONS):
        raise AgentwakeError(
            f"the ledger {path} has format {version}, from a newer agentwake; this one reads up to"
            f" format {len(MIGRATIONS)}. It was left as it is: upgrade, or use --no-store"
        )
    return int(version)


def _use_write_ahead_log(connection: apsw.Connection) -> None:
    # This pragma fails at once, without waiting, if another command is creating the file too.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.pragma("journal_mode", "wal")
            return
        except apsw.BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)


@contextmanager
def writing(connection: apsw.Connection) -> Iterator[None]:
    """A transaction that takes the write lock at its start, and so can wait for it."""
    connection.execute("BEGIN IMMEDIATE")
    try:
        yield
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


@contextmanager
def snapshot(connection: apsw.Connection) -> Iterator[None]:
    """Queries that all see the ledger as of one moment."""
    with connection:
        yield


@contextmanager
def explained(path: Path | None) -> Iterator[None]:
    """Turn trouble with the file into a message."""
    ledger = f"the ledger {path}" if path else "the temporary ledger"
    try:
        yield
    except (apsw.CorruptError, apsw.NotADBError) as error:
        raise AgentwakeError(
            f"{ledger} is damaged ({error}). It was left as it is, since it may hold figures of"
            " deleted sessions: restore it, move it aside to start anew, or use --no-store"
        ) from error
    except apsw.BusyError as error:
        raise AgentwakeError(f"another program has held {ledger} for {_BUSY_SECONDS} s") from error
    except (apsw.FullError, apsw.IOError, apsw.ReadOnlyError, apsw.CantOpenError, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        advice = "; --no-store works without it" if path else ""
        raise AgentwakeError(f"cannot write {ledger}: {cause}{advice}") from error
