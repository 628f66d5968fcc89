"""The tables as osquery plugins."""

import atexit
import os
import time
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

from agentwake.osquery.context import Context
from agentwake.osquery.log import Log
from agentwake.osquery.reply import MAX_REPLY_BYTES, Reply
from agentwake.osquery.source import Source
from agentwake.osquery.wire import PackedRows, packed_row
from agentwake.tables import TABLES
from agentwake.tables.catalog import Catalog, Lookup
from agentwake.tables.table import KEYS, Row, Table

# Bits of a column's `op`. Together they make `IN` one call. Alone, the second tells osquery that
# the column cannot be looked up.
_INDEX, _OPTIMIZED = 1, 8
# A join makes a call for each of its rows, and those share one look at the homes for this long.
_REUSE_SECONDS = 2
# A file's times can lag the clock.
_CLOCK_TICK_SECONDS = 0.05
_MAX_KEPT_BYTES = 8 << 20


class TablePlugins:
    def __init__(self, source: Source, log: Log) -> None:
        self.routes = {name: _routes(table) for name, table in TABLES.items()}
        self._source, self._log = source, log
        # One query at a time, and in one thread, so that each reuses the memory of the last.
        self._queries: SimpleQueue[tuple[str, str, Future[PackedRows]]] = SimpleQueue()
        self._busy = Lock()
        Thread(target=self._work, daemon=True).start()
        atexit.register(self._abandon)
        self._catalog: Catalog | None = None
        self._looked_at = self._expires = 0.0
        # A join asks for the same session again and again.
        self._kept: dict[tuple[str, str], Reply] = {}

    def generate(self, name: str, context: str) -> PackedRows:
        answer: Future[PackedRows] = Future()
        self._queries.put((name, context, answer))
        return answer.result()

    def _work(self) -> None:
        while True:
            name, context, answer = self._queries.get()
            try:
                with self._busy:
                    rows = self._generate(name, context)
                answer.set_result(rows)
            except Exception as error:
                answer.set_exception(error)

    def _abandon(self) -> None:
        """Python's teardown aborts, dumping users' text in a core, if a thread is inside RE2."""
        if not self._busy.acquire(blocking=False):
            os._exit(0)

    def _generate(self, name: str, context: str) -> PackedRows:
        started, parsed = time.monotonic(), Context.parse(context)
        with self._source.metered():
            catalog = self._catalog_for(parsed.lookup())
            reply = self._kept.get((name, context)) or self._reply(catalog, name, parsed)
        self._keep((name, context), reply)
        self._expires = self._expires or time.monotonic() + _REUSE_SECONDS
        rows, homes, seconds = reply.rows(), len(self._source.homes), time.monotonic() - started
        self._log.trace(f"{name}: homes={homes} rows={rows.length} seconds={seconds:.3f}")
        return rows

    def _reply(self, catalog: Catalog, name: str, context: Context) -> Reply:
        table, used = TABLES[name], context.cols_used
        columns = [c for c in table.columns if used is None or c.name in used]

        def pack(row: Row) -> tuple[str, bytes]:
            cells = [(column.name, str(column.value(row))) for column in columns]
            return row.session.user, packed_row([*cells, ("rowid", str(row.rowid))])

        reply, with_text = Reply(), any(column.is_text for column in columns)
        for user, row in catalog.rows(table, context.lookup(), with_text, pack):
            reply.add(user, row)
        if reply.shortened:
            self._log.warn(
                f"{name} reached the cap of {MAX_REPLY_BYTES >> 20} MiB for a reply, so rows of"
                f" {', '.join(sorted(reply.shortened))} are left out. Ask for fewer columns."
            )
        return reply

    def _keep(self, request: tuple[str, str], reply: Reply) -> None:
        """The latest reply of each table, if it is small."""
        self._kept = {key: kept for key, kept in self._kept.items() if key[0] != request[0]}
        if reply.size <= _MAX_KEPT_BYTES:
            self._kept[request] = reply

    def _catalog_for(self, lookup: Lookup) -> Catalog:
        if self._catalog is None or not self._is_current(self._catalog, lookup):
            self._looked_at, self._expires, self._kept = time.time(), 0, {}
            self._catalog = self._source.catalog()
        return self._catalog

    def _is_current(self, catalog: Catalog, lookup: Lookup) -> bool:
        """Only for named sessions that were found just now, and have not been written since."""
        if time.monotonic() > self._expires or not {"session_id", "transcript_path"} & {*lookup}:
            return False
        sessions = catalog.sessions(lookup)
        asked = max(len(lookup.get(key, ())) for key in ("session_id", "transcript_path"))
        since = self._looked_at - _CLOCK_TICK_SECONDS
        return len(sessions) >= asked and all(_last_change(s.path) < since for s in sessions)


def _routes(table: Table[Any]) -> list[dict[str, str]]:
    return [
        {
            "id": "column",
            "name": column.name,
            "type": column.type,
            "op": str(_OPTIMIZED | _INDEX * (column.name in KEYS)),
        }
        for column in table.columns
    ]


def _last_change(path: str) -> float:
    """Of a file, or of a database and its log. One that is missing has changed."""
    changed = float("inf")
    with suppress(OSError):
        status = os.stat(path)
        changed = max(status.st_mtime, status.st_ctime)
        changed = max(changed, os.stat(f"{path}-wal").st_mtime)
    return changed
