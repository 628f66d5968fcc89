"""Sending what is new or changed in a ledger.

New and changed rows are simply added. If a session has lost a row, as when a later response
explains a bulk figure, all of it is sent again with a later `valid_from`, which voids the rest.
"""

from collections import Counter, defaultdict
from itertools import repeat

import pyarrow as pa
from msgspec import Struct
from msgspec.structs import replace

from agentwake import detect
from agentwake.fleet.receipts import Receipt, Receipts
from agentwake.fleet.rows import Content, Row, RowMaker, content_of, digest, evidence_of
from agentwake.fleet.schema import SESSIONS, TABLES, VERSION
from agentwake.fleet.target import Target, host_folder, open_target
from agentwake.history import EVERYTHING, History
from agentwake.locking import exclusively
from agentwake.model import Selection, Session
from agentwake.pricing import Prices
from agentwake.settings import Settings

ROWS_PER_BATCH = 50_000
# Its place among a receipt's rows.
_TITLE = 0


class Pushed(Struct):
    target: str
    host: str
    #: By table.
    rows: Counter[str]
    files: int = 0
    bytes: int = 0


def push(
    history: History,
    settings: Settings,
    target: str,
    selection: Selection = EVERYTHING,
    *,
    include_content: bool = False,
    endpoint: str | None = None,
    resend: bool = False,
) -> Pushed:
    """Push the selected sessions, each one whole, as of the history's last refresh.

    After an `AgentwakeError` or a kill, the next push completes the work.
    """
    opened = open_target(target, endpoint)
    with exclusively(history.store, "push", patience=600):
        run = _Push(history, settings, opened, include_content)
        run.begin(resend)
        run.send(selection)
    return run.pushed


class _Push:
    def __init__(
        self, history: History, settings: Settings, target: Target, include_content: bool
    ) -> None:
        self.history, self.settings, self.target = history, settings, target
        self.include_content = include_content
        self.pushed = Pushed(target.address, settings.host, Counter())
        self.folder = host_folder(settings.host)
        self.receipts = Receipts(history, (target.identity, settings.host))
        prices = Prices.load(settings, history)
        self.maker = RowMaker(prices, include_content)
        self.edition = digest(prices.edition, include_content)
        self.batch: dict[str, list[Row]] = defaultdict(list)
        self.batched: list[tuple[Session, Receipt]] = []
        self.weight = 0

    def begin(self, resend: bool) -> None:
        """The ledger leaves a mark in the target, and so notices if that has been emptied."""
        marks = f"{self.folder}/v{VERSION}/_ledgers"
        mark = f"{marks}/{self.receipts.head.ledger_id}"
        is_unmarked = self.history.store is not None and mark not in self.target.list(marks)
        self.receipts.begin(from_scratch=resend or is_unmarked)
        if is_unmarked:
            self.target.write(mark, b"")

    def send(self, selection: Selection) -> None:
        findings = self._findings(selection)
        changed = []
        for session in self.history.sessions(selection, empty=True):
            found = findings[session.user, session.agent, session.id]
            rows = self.maker.findings(found)
            inputs = digest(self.edition, session.revision, session.project, rows)
            if inputs != self.receipts.of(session).inputs:
                changed.append((session, found, inputs))
        sessions = [session for session, _, _ in changed]
        contents = (
            self.history.map(content_of, sessions)
            if self.include_content
            else repeat(Content(), len(sessions))
        )
        for (session, found, inputs), content in zip(changed, contents, strict=True):
            self._add(session, found, inputs, content)
            if self.weight >= ROWS_PER_BATCH:
                self._flush()
        self._flush()

    def _findings(self, selection: Selection) -> dict[tuple[str, str, str], list[detect.Finding]]:
        search = detect.findings if self.include_content else detect.verdicts
        whole = replace(selection, since=None, until=None)
        by_session = defaultdict(list)
        for finding in search(self.history, whole, *detect.configured(self.settings)):
            by_session[finding.user, finding.agent, finding.session_id].append(finding)
        return by_session

    def _add(
        self, session: Session, findings: list[detect.Finding], inputs: int, content: Content
    ) -> None:
        head, earlier = self.receipts.head, self.receipts.of(session)
        entries = self.history.entries(session)
        facts = self.maker.session(session, self.history.coverage(session), len(entries))
        rows = [self.maker.entry(session.agent, entry) for entry in entries]
        rows += self.maker.findings(findings)
        # Queries look for a row's versions at one time, so with a new time it is another row.
        by_identity = {digest(row["key"], row["time"]): (table, row) for table, row in rows}
        sent = {at: digest(row, self.include_content) for at, (_, row) in by_identity.items()}
        sent[facts["key"]] = digest(facts, self.include_content)
        # Losing its text with its transcript is no change: the target keeps what it was given.
        sent[_TITLE] = digest(content.title) if content.title else earlier.rows.get(_TITLE, 0)

        is_whole = not earlier.rows or not earlier.rows.keys() <= sent.keys()
        valid_from = head.pushed_at if is_whole else earlier.valid_from
        self.batched.append((session, Receipt(earlier.first_pushed_at, valid_from, inputs, sent)))
        if sent == earlier.rows:
            return
        new = [r for at, r in by_identity.items() if is_whole or sent[at] != earlier.rows.get(at)]
        facts.update(
            title=content.title,
            ledger_id=head.ledger_id,
            first_pushed_at=earlier.first_pushed_at,
            valid_from=valid_from,
        )
        shared = {
            "host": self.pushed.host,
            "user": session.user,
            "agent": session.agent,
            "session_id": self.maker.name(session.id),
            "copy_id": digest(head.ledger_id, session.user, facts["key"]),
            "pushed_at": head.pushed_at,
        }
        texts = content.columns | evidence_of(findings)
        for table, row in [*new, (SESSIONS.name, facts)]:
            self.batch[table].append(row | shared | texts.get(row["key"], {}))
        # A kilobyte of text weighs about as much as a row.
        self.weight += len(new) + (session.size >> 10 if self.include_content else 1)

    def _flush(self) -> None:
        if self.batch:
            # If this is cut short, nobody knows which rows arrived, so they are all sent again.
            self.receipts.keep((s, Receipt(r.first_pushed_at)) for s, r in self.batched)
        for table in TABLES:
            if rows := self.batch.pop(table.name, None):
                data = pa.Table.from_pylist(rows, table.schema)
                self.pushed.bytes += self.target.add(self.folder, table.name, data)
                self.pushed.rows[table.name] += len(rows)
                self.pushed.files += 1
        self.receipts.keep(self.batched)
        self.batched, self.weight = [], 0
