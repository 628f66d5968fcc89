"""Reading the folded figures back."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import apsw
import msgspec
from msgspec import Struct

from agentwake.agents.finder import COPY_PREFIX, Source
from agentwake.agents.reading import Problem
from agentwake.ledger.figures import (
    BRANCH,
    CONTEXT_SIZES,
    COST,
    COUNTED,
    IN_IDS,
    QUARTER_HOUR,
    TIME,
    ids,
    tally_query,
)
from agentwake.ledger.projects import is_in_project, project_names
from agentwake.ledger.schema import COUNTERS, KINDS, OUTCOMES, SESSION_TOTAL
from agentwake.model import MAIN_THREAD, Entry, Selection, Session, Tally, Thread, Tokens, Totals


class StoredSource(Struct, gc=False):
    home: str
    source: Source
    #: How much of an append-only file the figures cover.
    lines: int | None
    #: The threads whose events it holds.
    threads: list[str]


class SourceHealth(Struct, gc=False):
    path: str
    part: str
    size: int
    gone: bool
    records: int
    problems: list[Problem]


def places(connection: apsw.Connection) -> list[tuple[str, str]]:
    """Every home and agent that the ledger has read."""
    return list(connection.execute("SELECT DISTINCT home, agent FROM sources"))


def select_sessions(
    connection: apsw.Connection, places: Iterable[tuple[str, str]], selection: Selection
) -> dict[int, Session]:
    """The sessions that have a source in one of these places, by their row, oldest first."""
    rows = connection.execute(
        """
        SELECT s.id, agent, name, user, project_path, checkout, repository, s.branch, agent_version,
               s.model, forked_from, started, ended, modified, is_conversation, gone, path, size,
               revision, coalesce(sum(prompts), 0), coalesce(sum(responses), 0),
               coalesce(sum(calls), 0), sum(input), sum(output), sum(cache_read), sum(cache_write)
        FROM sessions AS s LEFT JOIN tallies ON session = s.id
        WHERE s.id IN (
            SELECT session FROM json_each(?) AS place
            CROSS JOIN sources ON home = place.value ->> 0 AND agent = place.value ->> 1
            CROSS JOIN threads ON source = sources.id
        )
        GROUP BY s.id
        """,
        (msgspec.json.encode(list(places)).decode(),),
    ).fetchall()
    # Named among all sessions, so that a project's name does not depend on the question.
    projects = project_names(
        connection.execute("SELECT DISTINCT project_path, checkout, repository FROM sessions")
    )
    sessions = [(row[0], _session(row, projects[row[4:7]])) for row in rows]  # type: ignore[index]
    sessions.sort(key=lambda item: (item[1].started or item[1].modified, item[1].id, item[1].user))
    return {row: session for row, session in sessions if _is_selected(session, selection)}  # type: ignore[misc]


def _session(row: tuple[Any, ...], project: str | None) -> Session:
    return Session(
        agent=row[1],
        id=row[2],
        user=row[3],
        project=project,
        project_path=row[4],
        repository=row[6],
        branch=row[7],
        agent_version=row[8],
        model=row[9],
        forked_from=row[10],
        started=row[11],
        ended=row[12],
        modified=row[13],
        is_conversation=bool(row[14]),
        gone=bool(row[15]),
        path=row[16],
        size=row[17],
        revision=row[18],
        totals=Totals(*row[19:]),
    )


def _is_selected(session: Session, selection: Selection) -> bool:
    ended = session.ended or session.modified
    if selection.since is not None and ended < selection.since:
        return False
    if selection.until is not None and (session.started or ended) >= selection.until:
        return False
    if selection.session_ids:
        names = f"{session.id} {os.path.basename(session.path).partition('.')[0]}".lower()
        if not any(part.lower() in names for part in selection.session_ids):
            return False
    project = selection.project
    return not project or is_in_project(project, session.project, session.project_path)


def tallies(
    connection: apsw.Connection,
    sessions: dict[int, Session],
    selection: Selection,
    context_sizes: Iterable[int],
) -> Iterator[Tally]:
    """From the stored tallies where they are fine enough for the question, else from events."""
    since, until = selection.since, selection.until
    sizes = {*context_sizes, *CONTEXT_SIZES}
    if (
        len(sizes) > len(CONTEXT_SIZES)
        or (since or 0) % QUARTER_HOUR
        or (until or 0) % QUARTER_HOUR
    ):
        query = tally_query(sizes, _within(TIME, selection))
    else:
        query = f"SELECT * FROM tallies WHERE session {IN_IDS} AND {_within('time', selection)}"
    for row in connection.execute(query, ids(sessions)):
        yield Tally(sessions[row[0]], *row[1:10], Tokens(*row[10:]))  # type: ignore[call-arg]


def entries(connection: apsw.Connection, session: int, selection: Selection) -> list[Entry]:
    rows = connection.execute(
        f"""
        SELECT e.kind, e.key, t.name, t.label, {TIME}, e.ended, e.model, {BRANCH}, {COST}, e.name,
               e.action, e.mcp_server, e.outcome, {", ".join(f"e.{c}" for c in COUNTERS)}
        {COUNTED} AND {_within(TIME, selection)} ORDER BY 5, 1, 2
        """,
        ids([session]),
    )
    outcomes: dict[Any, Any] = dict(enumerate(OUTCOMES))
    return [
        Entry(KINDS[row[0]], *row[1:12], outcomes.get(row[12]), Tokens(*row[13:]))  # type: ignore[call-arg, arg-type]
        for row in rows
    ]


def _within(time: str, selection: Selection) -> str:
    since = "1" if selection.since is None else f"{time} >= {selection.since:d}"
    return since if selection.until is None else f"{since} AND {time} < {selection.until:d}"


def session_row(connection: apsw.Connection, session: Session) -> int:
    """0 if the ledger no longer has it."""
    query = "SELECT id FROM sessions WHERE (name, agent, user) = (?, ?, ?)"
    return int(connection.execute(query, (session.id, session.agent, session.user)).get or 0)


def copied_keys(connection: apsw.Connection, session: int) -> set[tuple[str, str]]:
    """The kinds and keys of a session's rows that are counted in another row's place."""
    rows = connection.execute(
        f"""SELECT kind, key FROM threads AS t CROSS JOIN events AS e ON e.thread = t.id
            WHERE session = ? AND NOT outranked AND NOT counted AND kind < {SESSION_TOTAL}""",
        (session,),
    )
    return {(KINDS[kind], key) for kind, key in rows}


def coverage(connection: apsw.Connection, session: int) -> tuple[int, int]:
    rank, events = connection.execute(
        """SELECT (SELECT coalesce(max(rank), 0) FROM threads JOIN sources ON sources.id = source
                   WHERE session = ?1 AND name = '' AND converses),
                  count(DISTINCT kind || key)
           FROM threads AS t CROSS JOIN events AS e ON e.thread = t.id
           WHERE session = ?1 AND NOT outranked AND NOT derived""",
        (session,),
    ).get
    return rank, events


def threads(connection: apsw.Connection, session: int) -> dict[str, Thread]:
    rows = connection.execute(
        """SELECT name, max(parent), max(started_by), max(subagent), min(started) FROM threads
           WHERE session = ? AND name <> '' GROUP BY name ORDER BY 5 NULLS LAST, 1""",
        (session,),
    ).fetchall()
    names = {row[0] for row in rows}
    found: list[Any] = rows
    return {
        name: Thread(name, parent if parent in names and parent != name else MAIN_THREAD, *rest)
        for name, parent, *rest in found
    }


def has_forgotten(connection: apsw.Connection) -> bool:
    return bool(connection.execute("SELECT 1 FROM forgotten LIMIT 1").get)


def sources(
    connection: apsw.Connection, session: int, *, every: bool = False
) -> list[StoredSource]:
    """The sources of a session's text, oldest first; with `every`, also those that lend facts."""
    rows = connection.execute(
        f"""
        SELECT home, lines, json_group_array(name), path, fingerprint, size, modified, part, rank
        FROM threads JOIN sources ON sources.id = source
        WHERE session = ? AND NOT gone AND (? OR is_recorded AND NOT outranked)
        GROUP BY source
        ORDER BY min(started) NULLS LAST, rank DESC, size DESC, part GLOB '{COPY_PREFIX}*', path
        """,
        (session, every),
    )
    return [
        StoredSource(home, Source(os.fsdecode(path), *rest), lines, msgspec.json.decode(names))
        for home, lines, names, path, *rest in rows
    ]


def health(connection: apsw.Connection, place: tuple[str, str]) -> list[SourceHealth]:
    rows = connection.execute(
        """SELECT path, part, size, gone, records, coalesce(problems, x'90') FROM sources
           WHERE home = ? AND agent = ? ORDER BY path, part""",
        place,
    )
    decode = msgspec.msgpack.Decoder(list[Problem]).decode
    return [
        SourceHealth(os.fsdecode(path), part, size, bool(gone), records, decode(problems))
        for path, part, size, gone, records, problems in rows
    ]
