"""Finding text in sessions, straight from their sources."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from heapq import heappop, heappush
from operator import eq

from msgspec import Struct

from agentwake.browse.passages import Passage, Role, passages, plain
from agentwake.browse.patterns import Pattern
from agentwake.browse.titles import TitleWatch
from agentwake.history import History
from agentwake.history.transcript import Transcript
from agentwake.model import Selection, Session, in_period
from agentwake.parallel import core_count
from agentwake.privacy.secrets import scrub

#: Injected context is the same in many sessions, so it is searched only on request.
USUAL_ROLES: tuple[Role, ...] = ("user", "assistant", "thinking", "tool", "result", "error")
_RELEVANCE = {"user": 0, "assistant": 1, "tool": 2}
_SPARE = 4
_CONTEXT = 100
_LONGEST_MATCH = 200


class Match(Struct, gc=False):
    """A passage that holds the pattern, as scrubbed text on one line."""

    time: int
    role: Role
    tool: str | None
    thread: str
    inherited: bool
    before: str
    matched: str
    after: str


class Found(Struct):
    session: Session
    #: Scrubbed, like the title.
    project: str | None
    title: str | None
    #: Of its newest match.
    time: int
    count: int
    #: Newest first.
    matches: list[Match]


class Query(Struct, frozen=True):
    pattern: Pattern
    selection: Selection
    roles: tuple[Role, ...] = USUAL_ROLES
    #: Parts of tools' names, in lower case.
    tools: tuple[str, ...] = ()
    #: How many of a session's matches to quote; `None` for all.
    quoted: int | None = None

    def run(self, transcript: Transcript) -> Found | None:
        session, watch = transcript.session, TitleWatch()
        hits: list[tuple[int, Passage]] = []
        for passage in passages(watch.over(transcript.events())):
            time = passage.time or session.ended or session.modified
            if self._covers(passage, time) and self.pattern.find(self._searched(passage)):
                hits.append((time, passage))
        if not hits:
            return None
        hits = sorted(hits, key=lambda hit: hit[0])[::-1]
        # What was said tells more about a session than what its tools printed.
        best = sorted(hits, key=lambda hit: _RELEVANCE.get(hit[1].role, 3)) if self.quoted else hits
        matches = [self._quote(*hit) for hit in best[: self.quoted]]
        matches.sort(key=lambda match: -match.time)
        project = session.project and scrub(session.project)
        return Found(session, project, watch.title, hits[0][0], len(hits), matches)

    def _covers(self, passage: Passage, time: int) -> bool:
        return (
            passage.role in self.roles
            and in_period(time, self.selection)
            and (not self.tools or any(t in (passage.tool or "").lower() for t in self.tools))
        )

    def _searched(self, passage: Passage) -> str:
        return self._lead(passage) + plain(passage.value)

    def _lead(self, passage: Passage) -> str:
        """A call is also found by its tool's name, and by a command sent as a list of words."""
        for lead in (passage.gist, passage.tool) if passage.role == "tool" else ():
            if lead and self.pattern.find(lead) and lead not in plain(passage.value):
                return f"{lead}\n"
        return ""

    def _quote(self, time: int, passage: Passage) -> Match:
        text = scrub(self._lead(passage)) + passage.text
        if not (span := self.pattern.find(text)):
            # The match lies in a secret, so the quotation is of a place where one was taken out.
            start = [*map(eq, text, self._searched(passage)), False].index(False)
            span = start, text.find(">", start) + 1 or start
        start, end = span[0], min(span[1], span[0] + _LONGEST_MATCH)
        before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
        return Match(
            time,
            passage.role,
            passage.tool and scrub(passage.tool),
            passage.thread,
            passage.inherited,
            "…" * (start > _CONTEXT) + _squeezed(before).lstrip(),
            _squeezed(text[start:end]),
            _squeezed(after).rstrip() + "…" * (end + _CONTEXT < len(text)),
        )


def search(history: History, query: Query, wanted: int = 0) -> Generator[Found, None, None]:
    """Sessions by their newest match. Any past `wanted` are read only if the caller goes on."""
    sessions = _candidates(history, query)
    sessions.sort(key=_ended, reverse=True)
    waiting: list[tuple[int, int, Found]] = []
    rounds = _rounds(sessions, wanted or len(sessions))
    results = (found for part in rounds for found in history.map(query.run, part))
    for place, found in enumerate(results, 1):
        if found:
            heappush(waiting, (-found.time, place, found))
        while waiting and (place == len(sessions) or -waiting[0][0] >= _ended(sessions[place])):
            yield heappop(waiting)[2]


def _rounds(sessions: list[Session], first: int) -> Iterator[list[Session]]:
    """Workers run ahead of their caller, so they get only a little more than it may want."""
    start, end, step = 0, first + _SPARE, _SPARE
    while start < len(sessions):
        yield sessions[start:end]
        start, end, step = end, end + step, 4 * step


def _candidates(history: History, query: Query) -> list[Session]:
    """Scanning bytes is many times as fast as reading events, and RE2 lets threads run."""
    sessions = [s for s in history.sessions(query.selection, empty=True) if not s.gone]

    def may_match(sources: list[Iterator[bytes] | None]) -> bool:
        return any(blocks is None or query.pattern.may_be_in(blocks) for blocks in sources)

    with ThreadPoolExecutor(core_count()) as threads:
        verdicts = threads.map(may_match, map(history.raw_json, sessions))
        return [session for session, verdict in zip(sessions, verdicts, strict=True) if verdict]


def _ended(session: Session) -> int:
    return session.ended or session.modified


def _squeezed(text: str) -> str:
    """Each run of white space as one space, at the ends too."""
    return " ".join(f".{text}.".split())[1:-1]
