"""Which sessions a query is about, and their rows within the limits."""

import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from operator import attrgetter
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from agentwake.agents.registry import all_agents
from agentwake.history import History
from agentwake.ledger.refresh import Survey
from agentwake.model import SECOND, Selection, Session
from agentwake.pricing import Prices
from agentwake.settings import Settings
from agentwake.tables.table import KEYS, R, Table

Packed = TypeVar("Packed")
#: The values that some of the `KEYS` must have.
Lookup = Mapping[str, frozenset[str]]

_DAY = 86_400 * SECOND
_SESSION_FIELDS = dict(zip(KEYS, map(attrgetter, ("agent", "id", "user", "path")), strict=True))


class Limits(Struct, frozen=True):
    """0 lifts each."""

    max_age_days: int = 0
    max_rows: int = 0
    max_content_bytes: int = 0


class Catalog:
    """One view of a history: each part of it is refreshed once, when it is first asked about."""

    def __init__(
        self,
        history: History,
        selection: Selection,
        settings: Settings,
        limits: Limits,
        warn: Callable[[str], None],
        on_refresh: Callable[[list[Survey]], None],
    ) -> None:
        self.history, self.selection, self.settings = history, selection, settings
        self.limits, self._warn, self._on_refresh = limits, warn, on_refresh
        self._refreshed: set[Selection] = set()
        self._listings: dict[tuple[Selection, bool], _Listing] = {}

    @cached_property
    def prices(self) -> Prices:
        return Prices.load(self.settings, self.history)

    @property
    def is_empty(self) -> bool:
        """It has looked at all of its history, and found none."""
        listings = self._listings.values()
        return self.selection in self._refreshed and not any(found.sessions for found in listings)

    def sessions(self, lookup: Lookup, *, empty: bool = False) -> list[Session]:
        """Most recently written first. Only the agents and homes looked up are refreshed."""
        agents = self.selection.agents or tuple(all_agents())
        part = self.selection
        if "agent" in lookup:
            part = replace(part, agents=tuple(name for name in agents if name in lookup["agent"]))
        if "username" in lookup:
            part = replace(part, users=tuple(sorted(lookup["username"])))
        if not all(lookup.values()) or ("agent" in lookup and not part.agents):
            return []
        part = self.selection if self.selection in self._refreshed else part
        return self._listing(part, empty).matching(lookup)

    def rows(
        self, table: Table[R], lookup: Lookup, with_text: bool, pack: Callable[[R], Packed]
    ) -> Iterator[Packed]:
        """Rows are packed before the cap holds any back, so it never holds their whole text."""
        found = self.sessions(lookup, empty=table.covers_all)
        sessions = [session for session in found if table.covers_all or not session.gone]
        room = self.limits.max_rows if table.is_capped else 0
        for session, rows in table.rows(self, sessions, with_text):
            packed = self._sparing_others(session, map(pack, rows))
            if not room:
                yield from packed
                continue
            newest = deque(packed, maxlen=min(room, sys.maxsize))
            yield from newest
            if not (room := room - len(newest)):
                self._warn(
                    f"{table.name} reached the cap of {self.limits.max_rows} rows, so older ones"
                    " are left out. Narrow it by session_id, or raise --max-rows."
                )
                return

    def _sparing_others(self, session: Session, rows: Iterable[Packed]) -> Iterator[Packed]:
        """A transcript can hold anything, and a value that has no cell costs only its session."""
        try:
            yield from rows
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            self._warn(f"{session.path}: rows are left out ({type(error).__name__})")

    def _listing(self, part: Selection, empty: bool) -> "_Listing":
        if part not in self._refreshed:
            self._on_refresh(self.history.refresh(part))
            self._refreshed.add(part)
        if (part, empty) not in self._listings:
            days = self.limits.max_age_days
            oldest = time.time_ns() // 1000 - days * _DAY
            found = self.history.sessions(part, empty=empty)
            sessions = [session for session in found if not days or session.modified >= oldest]
            self._listings[part, empty] = _Listing(sessions)
        return self._listings[part, empty]


class _Listing:
    """Indexed, because a join looks sessions up once for each of its rows."""

    def __init__(self, sessions: list[Session]) -> None:
        self.sessions = sessions
        self._index: dict[tuple[str, str], list[Session]] = defaultdict(list)
        for session in sessions:
            for key, field in _SESSION_FIELDS.items():
                self._index[key, field(session)].append(session)

    def matching(self, lookup: Lookup) -> list[Session]:
        indexed = (
            [self._index.get((key, value), []) for value in values]
            for key, values in lookup.items()
        )
        fewest = min(indexed, key=lambda groups: sum(map(len, groups)), default=[self.sessions])
        found = [
            session
            for group in fewest
            for session in group
            if all(_SESSION_FIELDS[key](session) in values for key, values in lookup.items())
        ]
        return sorted(found, key=lambda s: (s.modified, s.ended or 0, s.id), reverse=True)
