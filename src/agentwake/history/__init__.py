"""`History`: the one door through which every output sees sessions, their events and usage."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from agentwake.agents.homes import Home
from agentwake.agents.registry import agent_named, all_agents
from agentwake.archive.file import Archive, one_writer_at_a_time
from agentwake.errors import AgentwakeError
from agentwake.history.notebook import Notebook
from agentwake.ledger import queries
from agentwake.ledger.figures import CONTEXT_SIZES
from agentwake.ledger.refresh import Place, Progress, Survey, refresh
from agentwake.ledger.schema import connect, explained, snapshot
from agentwake.model import AnyEvent, Entry, Selection, Session, Tally, Thread
from agentwake.parallel import core_count, spread

if TYPE_CHECKING:
    from agentwake.archive.keeping import Kept
    from agentwake.history.forgetting import Erasure
    from agentwake.history.transcript import Transcript

Result = TypeVar("Result")
Folder = str | os.PathLike[str]

EVERYTHING = Selection()
# Less than this is read faster than workers start.
_PARALLEL_BYTES = 8 << 20


class History:
    """The history in some homes; by default, in the caller's own.

    `store` is the ledger's file. Without one nothing is kept, and every source is read.
    `roots` names folders to search in place of an agent's usual ones, by agent.
    `parallel` allows worker processes, which on macOS and Windows import the main module again.
    A question first refreshes the part that it asks about, unless that has been done.
    """

    #: Request sizes that tallies always tell apart. Asking for others is slower.
    CONTEXT_SIZES = frozenset(CONTEXT_SIZES)

    def __init__(
        self,
        homes: Iterable[Folder | Home] | None = None,
        *,
        store: Folder | None = None,
        roots: Mapping[str, Iterable[Folder]] | None = None,
        parallel: bool = False,
        progress: Progress | None = None,
    ) -> None:
        if isinstance(homes, str | os.PathLike):
            homes = [homes]
        self.store = None if store is None else Path(store)
        self._archive = None if self.store is None else Archive.beside(self.store)
        self._places = _places(homes, roots or {})
        self._workers = core_count() if parallel else 1
        self._progress = progress
        self._surveys: dict[tuple[str, str], Survey] = {}
        self._connection = connect(self.store)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def refresh(self, selection: Selection = EVERYTHING) -> list[Survey]:
        """Read what has changed for the selected agents and users, and say what was found."""
        return self._refresh(self._selected(selection))

    def sessions(self, selection: Selection = EVERYTHING, *, empty: bool = False) -> list[Session]:
        """Oldest first. `empty` adds those with nothing to count, such as a lone `/clear`."""
        sessions = self._sessions(selection).values()
        return [s for s in sessions if empty or s.is_conversation or _has_usage(s)]

    def events(self, session: Session, *, originals: bool = False) -> Iterator[AnyEvent]:
        """A session's events with their text, which is not scrubbed. See `Transcript.events`."""
        return self.transcript(session).events(originals=originals)

    def entries(self, session: Session, selection: Selection = EVERYTHING) -> list[Entry]:
        """A session's counted events in the selected period, from the ledger alone."""
        with explained(self.store):
            row = queries.session_row(self._connection, session)
            return queries.entries(self._connection, row, selection)

    def threads(self, session: Session) -> dict[str, Thread]:
        """A session's sub-agents, by id."""
        with explained(self.store):
            return queries.threads(self._connection, queries.session_row(self._connection, session))

    def coverage(self, session: Session) -> tuple[int, int]:
        """The rank of a session's best store, and the events read there, inherited ones too.

        Of two ledgers' accounts of one session, the one with the larger pair knows more.
        """
        with explained(self.store):
            row = queries.session_row(self._connection, session)
            return queries.coverage(self._connection, row)

    def tallies(
        self, selection: Selection = EVERYTHING, context_sizes: Iterable[int] = ()
    ) -> list[Tally]:
        """The selected usage, summed. No tally mixes requests from both sides of a context size."""
        sessions = self._sessions(selection)
        with explained(self.store):
            return list(queries.tallies(self._connection, sessions, selection, context_sizes))

    def transcript(self, session: Session) -> "Transcript":
        from agentwake.history.transcript import Transcript
        from agentwake.ledger.forgotten import Forgotten

        connection, name = self._connection, (session.user, session.agent, session.id)
        with explained(self.store), snapshot(connection):
            row = queries.session_row(connection, session)
            return Transcript(
                session,
                queries.threads(connection, row),
                queries.entries(connection, row, EVERYTHING),
                queries.copied_keys(connection, row),
                self._sources(session, row),
                self._archive,
                Forgotten.load(connection, name).sieve(*name).periods,
            )

    def raw_json(self, session: Session) -> list[Iterator[bytes] | None]:
        """For each source, its lines in blocks; `None` where its text is not just lines of JSON."""
        from agentwake.history.transcript import raw_json

        with explained(self.store):
            row = queries.session_row(self._connection, session)
            return [raw_json(*source, self._archive) for source in self._sources(session, row)]

    def map(
        self, function: Callable[["Transcript"], Result], sessions: Sequence[Session]
    ) -> Iterator[Result]:
        """A result for each session, in order, on all cores if that pays. All must pickle."""
        batches: list[list[Session]] = []
        size = _PARALLEL_BYTES
        for session in sessions:
            if size >= _PARALLEL_BYTES // 4:
                batches.append([])
                size = 0
            batches[-1].append(session)
            size += session.size + 50_000
        transcripts = ([self.transcript(session) for session in batch] for batch in batches)
        workers = self._workers if len(batches) > 4 else 1
        for results in spread(partial(_apply, function), transcripts, workers):
            yield from results

    def health(self, survey: Survey) -> list[queries.SourceHealth]:
        """The state of every source that the ledger has seen in a place."""
        with explained(self.store):
            return queries.health(self._connection, survey.place.key)

    def revision(self) -> tuple[int, int | None]:
        """Changes whenever any session does, whichever command it was that read the change."""
        with explained(self.store):
            query = "SELECT count(*), max(revision) FROM sessions"
            count, latest = self._connection.execute(query).get
            return count, latest

    def notebook(self, name: str) -> Notebook:
        return Notebook(self._connection, self.store, name)

    def archive(
        self, selection: Selection = EVERYTHING, progress: Progress | None = None
    ) -> "Kept":
        """Copy what is new in the selected sessions to the archive beside the ledger."""
        from agentwake.archive.keeping import keep
        from agentwake.ledger.forgotten import Forgotten

        store = self._lasting_store()
        with one_writer_at_a_time(store):
            sessions = self._sessions(selection).items()
            with explained(self.store), snapshot(self._connection):
                held = [(s, self._sources(s, row, every=True)) for row, s in sessions]
                forgotten = Forgotten.load(self._connection)
            return keep(Archive.beside(store), held, forgotten, self._workers, progress)

    def erasure(
        self, sessions: Iterable[Session], selection: Selection, *, everywhere: bool = False
    ) -> "Erasure":
        """A plan to erase these sessions for good, or their part of the selection's period.

        With `everywhere` the period also stays erased in sessions that are found later.
        """
        from agentwake.history.forgetting import Erasure

        agents = {(p.home.user, p.agent.name) for p in self._selected(selection) if everywhere}
        return Erasure(self._connection, self._lasting_store(), sessions, selection, agents)

    def _lasting_store(self) -> Path:
        if self.store is None:
            raise AgentwakeError("this needs a ledger that lasts: give `store`")
        return self.store

    def _sources(
        self, session: Session, row: int, *, every: bool = False
    ) -> list[tuple[Home, queries.StoredSource]]:
        return [
            (place.home, stored)
            for stored in queries.sources(self._connection, row, every=every)
            if (place := self._places.get((stored.home, session.agent)))
        ]

    def _selected(self, selection: Selection) -> list[Place]:
        agents = {agent_named(name).name for name in selection.agents}
        return [
            place
            for place in self._places.values()
            if (not agents or place.agent.name in agents)
            and (not selection.users or place.home.user in selection.users)
        ]

    def _refresh(self, places: list[Place]) -> list[Survey]:
        stand_ins, trouble = None, {}
        if self._archive and self._archive.path.exists():
            from agentwake.archive.stand_ins import StandIns

            try:
                stand_ins = StandIns(self._archive)
            except AgentwakeError as error:
                trouble = {str(self._archive.path): str(error)}
        with explained(self.store):
            if former := self._former(places):
                refresh(self._connection, former, self._workers, None)
            surveys = refresh(self._connection, places, self._workers, self._progress, stand_ins)
        for survey in surveys[:1]:
            survey.passed_over |= trouble
        self._surveys |= {survey.place.key: survey for survey in surveys}
        return surveys

    def _sessions(self, selection: Selection) -> dict[int, Session]:
        places = self._selected(selection)
        if stale := [place for place in places if place.key not in self._surveys]:
            self._refresh(stale)
        with explained(self.store), snapshot(self._connection):
            keys = [place.key for place in places + self._former(places)]
            return queries.select_sessions(self._connection, keys, selection)

    def _former(self, places: list[Place]) -> list[Place]:
        """A ledger follows its owner to a new machine, where the home has another path."""
        own = {(p.home.user, p.agent.name): p.agent for p in places if p.home.is_own}
        return [
            Place(home, own[home.user, agent])
            for path, agent in (queries.places(self._connection) if own else ())
            if not os.path.exists(path) and ((home := Home.at(path)).user, agent) in own
        ]


def _places(
    homes: Iterable[Folder | Home] | None, roots: Mapping[str, Iterable[Folder]]
) -> dict[tuple[str, str], Place]:
    own = Home.own()
    found = [own] if homes is None else [h if isinstance(h, Home) else Home.at(h) for h in homes]
    rooted = {agent_named(name): folders for name, folders in roots.items()}
    places = [
        Place(h, agent) for h in found for agent in all_agents().values() if agent not in rooted
    ]
    for agent, folders in rooted.items():
        for root in map(Home.at, folders):
            places.append(Place(Home(root.path, own.user, root.owner), agent, is_root=True))
    return {place.key: place for place in places}


def _has_usage(session: Session) -> bool:
    totals = session.totals
    return any(
        (totals.assistant_messages, totals.tool_calls, totals.input_tokens, totals.output_tokens)
    )


def _apply(function: Callable[["Transcript"], Result], batch: list["Transcript"]) -> list[Result]:
    return [function(transcript) for transcript in batch]
