"""Running compiled rules over one session's rows, in an SQLite table."""

import json
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

import apsw

from agentwake.detect.fields import FIELDS, Row
from agentwake.detect.patterns import Pattern, utf8
from agentwake.detect.rules import Rule, RuleSet

TABLE = "events"
#: Correlations need times that strictly rise, and agents record equal times or none.
CLOCK = "clock"

Timed = tuple[int, Row]

_BATCH_CHARACTERS = 4 << 20
_ROW_CHARACTERS = 1000
_MAX_ROUNDS = 20
_per_thread = threading.local()
_pattern = lru_cache(maxsize=4096)(Pattern)


def matches(rules: RuleSet, rows: Iterable[Row]) -> Iterator[tuple[Rule, list[Row]]]:
    """Each rule that reports, with the rows that made it match."""
    table = _table()
    plain = [rule for rule in rules.rules.values() if not rule.steps]
    hits: dict[str, list[Timed]] = defaultdict(list)
    last: list[Timed] = []
    for batch in _batches(rows):
        table.fill(batch, rules.fields)
        for rule in plain:
            hits[rule.name] += [batch[number] for number in sorted(set(table.select(rule)))]
        last = batch[-1:]
    for rule in rules.rules.values():
        if not rule.reports:
            continue
        if not rule.steps:
            yield from ((rule, [row]) for _, row in hits[rule.name])
        elif (all if rule.needs_every_step else any)(hits[step] for step in rule.steps):
            # The last row says how long the session was watched, for a rule about an absence.
            timed = dict(hit for step in rule.steps for hit in hits[step]) | dict(last)
            for found in _correlate(table, rule, sorted(timed.items()), rules.fields):
                yield rule, found
    table.fill([], rules.fields)


def check_query(query: str) -> None:
    try:
        _table().connection.execute(query).fetchall()
    except apsw.Error as error:
        raise ValueError(f"the rule cannot be run: {error}") from error


def _correlate(
    table: "_Table", rule: Rule, timed: list[Timed], fields: Sequence[str]
) -> Iterator[list[Row]]:
    """A window gives only its first sequence, so the search is repeated without the used rows."""
    for _ in range(_MAX_ROUNDS):
        table.fill(timed, fields)
        reported: set[int] = set()
        used: set[str] = set()
        for event_ids in table.select(rule):
            numbers = sorted(int(name.rpartition(":")[2]) for name in json.loads(str(event_ids)))
            rows = [timed[number][1] for number in numbers]
            used.update(row.key for row in rows)
            if rows and reported.isdisjoint(numbers):
                reported.update(numbers)
                yield rows
        if not used:
            return
        timed = [item for item in timed if item[1].key not in used]


def _batches(rows: Iterable[Row]) -> Iterator[list[Timed]]:
    batch: list[Timed] = []
    clock = size = 0
    start = None
    for row in rows:
        start = start or row.time
        clock = max(clock + 1, row.time - start if row.time and start else 0)
        batch.append((clock, row))
        size += _ROW_CHARACTERS + len(row.text or "") + len(row.arguments or "")
        if size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class _Table:
    def __init__(self) -> None:
        self.connection = apsw.Connection(":memory:", statementcachesize=512)
        self.connection.create_scalar_function("regexp", _regexp, 2, deterministic=True)
        columns = ", ".join(
            f'"{name}" ' + ("INTEGER" if kind is bool else "TEXT COLLATE NOCASE")
            for name, (kind, _) in FIELDS.items()
        )
        self.connection.execute(f"CREATE TABLE {TABLE} ({CLOCK} INTEGER, {columns})")

    def fill(self, timed: list[Timed], fields: Sequence[str]) -> None:
        """Replace the rows. Their `rowid` is their place in the list."""
        names = ", ".join(f'"{name}"' for name in fields)
        insert = f"INSERT INTO {TABLE} (rowid, {CLOCK}, {names}) VALUES (?, ?{', ?' * len(fields)})"
        values_of = attrgetter(*fields)
        records = [(number, clock, *values_of(row)) for number, (clock, row) in enumerate(timed)]
        try:
            self._replace(insert, records)
        except UnicodeEncodeError:  # JSON can hold half of a surrogate pair
            cleaned = [[utf8(v).decode() if isinstance(v, str) else v for v in r] for r in records]
            self._replace(insert, cleaned)

    def select(self, rule: Rule) -> list[int]:
        return [value for query in rule.queries for (value,) in self.connection.execute(query)]

    def _replace(self, insert: str, records: Sequence[Any]) -> None:
        with self.connection:
            self.connection.execute(f"DELETE FROM {TABLE}")
            self.connection.executemany(insert, records)


def _table() -> _Table:
    """One for each thread, kept because preparing the rules' queries costs more than a session."""
    if not hasattr(_per_thread, "table"):
        _per_thread.table = _Table()
    table: _Table = _per_thread.table
    return table


def _regexp(*arguments: Any) -> bool:
    expression, value = arguments
    return value is not None and _pattern(expression).occurs_in(str(value))
