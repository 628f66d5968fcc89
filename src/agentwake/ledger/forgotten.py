"""What `forget` was told to erase, so that it stays erased while the agents' files remain.

Sessions and sources are known by digests alone, which do not give their names away.
"""

from collections.abc import Iterable
from hashlib import sha256

import apsw
from msgspec import Struct

from agentwake.agents.homes import printable
from agentwake.ledger.collect import Job
from agentwake.model import AnyEvent, RunningTotal, ToolStep

#: From a time, and up to another.
Period = tuple[int, int]

FOREVER: Period = (0, 1 << 62)
#: In a session's place: all of an agent's sessions, those yet to be found included.
ANY_SESSION = ""


def digest(*names: str) -> bytes:
    return sha256("\0".join(names).encode(errors="surrogateescape")).digest()[:16]


def unforgotten(connection: apsw.Connection, jobs: list[Job]) -> list[Job]:
    """Without the sources that held nothing else when they were last read, and have not changed."""
    known = dict(connection.execute("SELECT digest, fingerprint FROM forgotten_sources"))
    return [
        job
        for job in jobs
        if known.get(digest(printable(job.home.path), job.agent, job.source.path, job.source.part))
        != digest(job.source.fingerprint)
    ]


def is_within(time: int, periods: Iterable[Period]) -> bool:
    return any(since <= time < until for since, until in periods)


class Sieve(Struct):
    """Tells which of one session's events are left, given them in the order of their source."""

    periods: list[Period]
    #: Something of this session is forgotten.
    has_cut: bool
    _time: int | None = None
    _dropped: set[str | None] = set()

    def keeps(self, event: AnyEvent) -> bool:
        if not self.periods:
            return True
        time = self._time = event.time or self._time
        if type(event) is RunningTotal and self.has_cut:
            # A later total would bring the erased usage back.
            is_dropped = time is None or any(time >= since for since, _ in self.periods)
        else:
            is_dropped = is_within(time, self.periods) if time else FOREVER in self.periods
        # A result or a step goes with its call, even past the end of a period.
        call = event.call if type(event) is ToolStep else event.key
        if is_dropped or call in self._dropped:
            self._dropped.add(event.key)
            self.has_cut = True
            return False
        return True


class Forgotten(Struct):
    by_digest: dict[bytes, list[Period]]

    @classmethod
    def load(
        cls, connection: apsw.Connection, only: tuple[str, str, str] | None = None
    ) -> "Forgotten":
        """All of it, or what concerns one session, named by user, agent and id."""
        query, digests = "SELECT digest, since, until FROM forgotten", []
        if only:
            query += " WHERE digest IN (?, ?)"
            digests = [digest(*only), digest(*only[:2], ANY_SESSION)]
        by_digest: dict[bytes, list[Period]] = {}
        for name, since, until in connection.execute(query, digests):
            by_digest.setdefault(name, []).append((since, until))
        return cls(by_digest)

    def add(self, names: Iterable[tuple[str, str, str]], period: Period) -> None:
        for name in names:
            self.by_digest.setdefault(digest(*name), []).append(period)

    def save(self, connection: apsw.Connection) -> None:
        connection.executemany(
            "INSERT OR IGNORE INTO forgotten VALUES (?, ?, ?)",
            [(name, *period) for name, periods in self.by_digest.items() for period in periods],
        )

    def periods(self, user: str, agent: str, session: str) -> list[Period]:
        return self.by_digest.get(digest(user, agent, session), [])

    def sieve(self, user: str, agent: str, session: str) -> Sieve:
        own = self.periods(user, agent, session)
        return Sieve(own + self.periods(user, agent, ANY_SESSION), bool(own))
