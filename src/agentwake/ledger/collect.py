"""Reducing a source's events to rows. This is the work that runs on every core."""

from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from agentwake.agents.finder import Source, describe_failure
from agentwake.agents.homes import Home
from agentwake.agents.reading import Problem, Reader, Reading
from agentwake.agents.registry import all_agents
from agentwake.ledger.checkouts import checkout_of, without_credentials
from agentwake.ledger.rows import Checkpoint, EventRow, ThreadProgress, ThreadRow
from agentwake.ledger.schema import (
    CALL,
    COUNTERS,
    OUTCOMES,
    PROMPT,
    RESPONSE,
    SESSION_TOTAL,
    THREAD_TOTAL,
    USAGE,
)
from agentwake.model import (
    AnyEvent,
    Message,
    Response,
    RunningTotal,
    SessionFacts,
    ToolCall,
    ToolResult,
    Usage,
)

# Far above any real count, and low enough that no sum overflows.
MAX_TOKENS = 1 << 40
# A smaller file is read again faster than its checkpoint is kept.
_WORTH_RESUMING = 4096
_OUTCOME_CODES = {outcome: code for code, outcome in enumerate(OUTCOMES)}
_counters_of = attrgetter(*COUNTERS)


class Job(Struct, gc=False):
    home: Home
    agent: str
    source: Source
    checkpoint: bytes | None = None
    #: In place of the agent's own.
    read: Reader | None = None


class Collected(Struct, gc=False):
    """All of one source, or its new tail if `resumed`."""

    job: Job
    resumed: bool
    interrupted: bool
    records: int
    problems: list[Problem]
    threads: list[ThreadRow]
    #: MessagePack, which crosses between processes faster than a pickle. A row's `thread` is an
    #: index into `threads`.
    rows: bytes
    row_count: int
    lines: int | None = None
    checkpoint: bytes | None = None


def collect_all(jobs: list[Job]) -> list[Collected]:
    return [collect(job) for job in jobs]


def collect(job: Job) -> Collected:
    previous = None
    with suppress(msgspec.DecodeError):
        previous = msgspec.msgpack.decode(job.checkpoint or b"", type=Checkpoint)
    bookmark = previous.bookmark if previous else None
    reading = Reading(job.home, job.source, content=False, bookmark=bookmark)
    collector = Collector(reading, previous.threads if previous else [])
    try:
        collector.take(reading.events(job.read or all_agents()[job.agent].read))
        rows = msgspec.msgpack.encode(list(collector.rows.values()))
        threads = [thread.facts for thread in collector.threads]
        # Readers of untyped JSON can pass on a value of any type, which must cost only this source.
        if reading.bookmark is None:
            msgspec.msgpack.decode(rows, type=list[EventRow])
            msgspec.msgpack.decode(msgspec.msgpack.encode(threads), type=list[ThreadRow])
    except (TypeError, ValueError, OverflowError) as error:
        reading.report("unreadable", describe_failure(error))
        rows, threads, reading.bookmark = msgspec.msgpack.encode([]), [], None
    problems = list(reading.problems.values())
    result = Collected(
        job,
        reading.resumed,
        reading.interrupted,
        reading.records,
        problems,
        threads,
        rows,
        len(collector.rows),
    )
    if reading.bookmark:
        result.lines = reading.line
    if reading.bookmark and reading.bookmark.offset >= _WORTH_RESUMING:
        result.checkpoint = msgspec.msgpack.encode(Checkpoint(reading.bookmark, collector.threads))
    return result


class Collector:
    def __init__(self, reading: Reading, earlier_threads: list[ThreadProgress]) -> None:
        self.reading = reading
        self.threads: list[ThreadProgress] = []
        self.rows: dict[tuple[int, int, str], EventRow] = {}
        self._earlier_threads = earlier_threads
        self._indexes: dict[tuple[str, str], int] = {}

    def take(self, events: Iterable[AnyEvent]) -> None:
        session = name = None
        for event in events:
            if event.thread != name or event.session != session:
                session, name = event.session, event.thread
                index = self._index(session, name)
                thread = self.threads[index]
                facts = thread.facts
            if (time := event.time) is not None:
                if facts.ended is None or time > facts.ended:
                    facts.ended = time
                if facts.started is None or time < facts.started:
                    facts.started = time
            if type(event) is Response:
                self._response(index, thread, event)
            elif type(event) is ToolCall:
                self._call(index, thread, event)
            elif type(event) is ToolResult:
                self._result(index, event)
            elif type(event) is SessionFacts:
                self._facts(facts, event)
                continue
            elif type(event) is Message and event.role == "user" and not name:
                thread.unanswered.append(self._row(index, PROMPT, event, facts))
                facts.converses = True
            elif type(event) is Usage or type(event) is RunningTotal:
                self._bulk(index, facts, event)
            facts.is_recorded = True
        if not self.threads and self.reading.session and self.reading.problems:
            index = self._index(self.reading.session, self.reading.thread)
            self.threads[index].facts.is_recorded = True

    def _index(self, session: str, name: str) -> int:
        if self.reading.resumed and not self.threads:
            self.threads = self._earlier_threads
            for index, thread in enumerate(self.threads):
                self._indexes[thread.facts.declared_session, thread.facts.name] = index
                self.rows |= {(index, row.kind, row.key): row for row in thread.unanswered}
        if (session, name) not in self._indexes:
            self._indexes[session, name] = len(self.threads)
            self.threads.append(ThreadProgress(ThreadRow(session, name)))
        return self._indexes[session, name]

    def _row(self, index: int, kind: int, event: AnyEvent, facts: ThreadRow) -> EventRow:
        """The event's row. An undated event takes the latest time recorded before it."""
        row = self.rows.get((index, kind, event.key))
        if row is None:
            time = event.time or facts.ended
            row = EventRow(index, kind, event.key, time, None, facts.model, facts.branch)
            self.rows[index, kind, event.key] = row
        elif event.time and (row.time is None or event.time < row.time):
            row.time = event.time
        return row

    def _response(self, index: int, thread: ThreadProgress, event: Response) -> None:
        facts = thread.facts
        row = self._row(index, RESPONSE, event, facts)
        self._count(row, event)
        if event.model:
            row.model = facts.model = event.model
        if thread.unanswered:
            for waiting in thread.unanswered:
                waiting.model = row.model
            thread.unanswered = []
        thread.last_response, facts.converses = event.key, True

    def _call(self, index: int, thread: ThreadProgress, event: ToolCall) -> None:
        row = self._row(index, CALL, event, thread.facts)
        row.name, row.action, row.mcp_server = event.name, event.action, event.mcp_server
        if event.response is None or event.response != thread.last_response:
            thread.unanswered.append(row)
        thread.facts.converses = True

    def _result(self, index: int, event: ToolResult) -> None:
        row = self.rows.get((index, CALL, event.key))
        if row is None:
            row = self.rows[index, CALL, event.key] = EventRow(index, CALL, event.key)
        row.outcome = max(row.outcome or 0, _OUTCOME_CODES[event.outcome])
        if event.time and event.time > (row.ended or 0):
            row.ended = event.time

    def _bulk(self, index: int, facts: ThreadRow, event: Usage | RunningTotal) -> None:
        if isinstance(event, Usage):
            row = self._row(index, USAGE, event, facts)
        else:
            kind = SESSION_TOTAL if event.includes_subagents else THREAD_TOTAL
            row = self._row(index, kind, event, facts)
            row.name = event.series
        row.model = event.model
        self._count(row, event)

    def _count(self, row: EventRow, event: Response | Usage | RunningTotal) -> None:
        if event.time and event.time > (row.ended or 0):
            row.ended = event.time
        if event.cost is not None and (row.cost or 0) <= event.cost < MAX_TOKENS:
            row.cost = event.cost
        if (counts := astuple(event.tokens)) == _counters_of(row):
            return
        for name, count in zip(COUNTERS, counts):  # noqa: B905 (a keyword makes it twice as slow)
            if count is not None:
                if not 0 <= count < MAX_TOKENS:
                    self.reading.report("damaged", "an impossible token count")
                elif count >= (getattr(row, name) or 0):
                    setattr(row, name, count)

    def _facts(self, facts: ThreadRow, event: SessionFacts) -> None:
        if event.project_path and not facts.project_path:
            facts.project_path = event.project_path
            facts.checkout = checkout_of(self.reading.home, event.project_path)
        if event.repository:
            facts.repository = without_credentials(event.repository)
        facts.branch = event.branch or facts.branch
        facts.agent_version = event.agent_version or facts.agent_version
        facts.model = event.model or facts.model
        facts.forked_from = event.forked_from or facts.forked_from
        facts.parent = event.parent_thread or facts.parent
        facts.started_by = event.started_by or facts.started_by
        facts.subagent = event.subagent or facts.subagent
        facts.is_recorded = facts.is_recorded or event.thread == self.reading.thread
