"""The history behind the extension, which outlives many queries while accounts come and go."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import apsw

from agentwake.agents.homes import Home, local_homes
from agentwake.history import History
from agentwake.ledger.refresh import Survey
from agentwake.model import Selection
from agentwake.osquery.guard import GuardedHome, Meter
from agentwake.osquery.log import Log
from agentwake.osquery.system import is_privileged
from agentwake.settings import Settings
from agentwake.tables.catalog import Catalog, Limits

_MAX_REPORTED = 200
# The ledger's usual cache suits a command that soon ends, but not a process that stays.
_SQLITE_BYTES = 6 << 20


@dataclass
class Source:
    #: `None` stands for every local home.
    named_homes: list[Home] | None
    roots: Mapping[str, tuple[str, ...]]
    store: Path | None
    selection: Selection
    settings: Settings
    limits: Limits
    meter: Meter
    log: Log
    homes: list[Home] = field(default_factory=list)
    _history: History | None = None
    _reported: set[tuple[str, str]] = field(default_factory=set)

    def __post_init__(self) -> None:
        apsw.soft_heap_limit(_SQLITE_BYTES)

    def catalog(self) -> Catalog:
        """A fresh view. The ledger is first opened here, so that registering waits for nothing."""
        homes = [self._guarded(home) for home in self.named_homes or _every_home()]
        if self._history is None or homes != self.homes:
            if self._history:
                self._history.close()
                self._history = None
            self._history, self.homes = History(homes, store=self.store, roots=self.roots), homes
        return Catalog(
            self._history, self.selection, self.settings, self.limits, self.log.warn, self._report
        )

    @contextmanager
    def metered(self) -> Iterator[None]:
        self.meter.start()
        yield
        for path in sorted(self.meter.stopped):
            self.log.warn(
                f"{path} was not read to its end within --max-seconds, so rows are missing"
            )

    def _guarded(self, home: Home) -> Home:
        """An ordinary user's own home is read as by any command, whose ledger this shares."""
        return home if home.is_own and not is_privileged() else GuardedHome.around(home, self.meter)

    def _report(self, surveys: list[Survey]) -> None:
        """What could not be read: each once, and so few that nobody can flood osquery's log."""
        for survey in surveys:
            unreadable = (
                (p, item.cause) for p, item in survey.problems if item.kind == "unreadable"
            )
            for path, cause in (*survey.passed_over.items(), *unreadable):
                if (path, cause) not in self._reported and len(self._reported) < _MAX_REPORTED:
                    self._reported.add((path, cause))
                    self.log.warn(f"{path}: {cause}")


def _every_home() -> list[Home]:
    """A directory service may not list the caller's own."""
    return list({home.path: home for home in (Home.own(), *local_homes())}.values())
