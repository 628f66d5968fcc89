"""Users' own SQL over the folded views."""

from datetime import timedelta
from decimal import Decimal
from typing import Any

import msgspec
import pyarrow as pa

from agentwake.fleet.catalog import Catalog, with_catalog
from agentwake.fleet.copies import define_sessions
from agentwake.fleet.engines import Engine, Rows
from agentwake.fleet.schema import EVENTS
from agentwake.fleet.target import Target
from agentwake.fleet.views import define_events


def run_query(target: Target, engine: Engine, query: str) -> tuple[Rows, dict[str, str]]:
    """The answer, and the cause for each file that it had to leave out."""

    def answer(catalog: Catalog) -> Rows:
        engine.attach(catalog)
        define_sessions(engine)
        for table in EVENTS:
            define_events(engine, table)
        columns, rows = engine.fetch(query)
        return Rows(columns, [tuple(map(_plain, row)) for row in rows])

    return with_catalog(target, EVENTS, answer)


def _plain(value: Any) -> Any:
    """A value that JSON has, the same from either engine. An interval is in seconds."""
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, pa.MonthDayNano):
        return (value.months * 30 + value.days) * 86_400 + value.nanoseconds / 1e9
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    return msgspec.to_builtins(value, enc_hook=str)
