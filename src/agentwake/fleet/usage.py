"""`usage` over a fleet: the same figures, summed by the engine."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import groupby
from typing import Any

from agentwake.fleet.catalog import Catalog, with_catalog
from agentwake.fleet.copies import define_sessions, reach_of, within
from agentwake.fleet.engines import Engine
from agentwake.fleet.schema import COUNTED, COUNTERS, PROMPTS, TOOL_CALLS, USAGE, Table
from agentwake.fleet.target import Target
from agentwake.fleet.views import folded
from agentwake.ledger.figures import QUARTER_HOUR
from agentwake.ledger.projects import is_in_project
from agentwake.model import SECOND, Selection
from agentwake.usage.dimensions import PERIODS, TOOL_DIMENSIONS
from agentwake.usage.summary import UNNAMED_MODEL, Row, Summary, ordered, rounded_cost

_TOKENS = [column.name for column in COUNTERS[:4]]
_HAS_TOKENS = " OR ".join(f"{name} > 0" for name in _TOKENS)
_LABELS = {"session": "session_id", "subagent": "coalesce(subagent, 'main')"}

# What each table adds to a tally.
_COST_FIGURES: dict[str, dict[str, str]] = {
    PROMPTS.name: {"user_messages": "count(*)"},
    TOOL_CALLS.name: {"tool_calls": "count(*)"},
    USAGE.name: {
        "assistant_messages": "count(*) FILTER (WHERE NOT is_bulk)",
        **{name: f"sum({name})" for name in (*_TOKENS, "cost_usd")},
        "listed": "count(*) FILTER (WHERE cost_source = 'list')",
        "recorded": "count(*) FILTER (WHERE cost_source = 'agent')",
        "unpriced": f"count(*) FILTER (WHERE cost_usd IS NULL AND ({_HAS_TOKENS}))",
    },
}
_TOOL_FIGURES = {
    TOOL_CALLS.name: {
        "tool_calls": "count(*)",
        "failed_calls": "count(*) FILTER (WHERE outcome = 'failed')",
        "denied_calls": "count(*) FILTER (WHERE outcome = 'denied')",
        "duration": """sum(greatest(0, unix_micros(ended) - unix_micros(time)))
                       FILTER (WHERE ended IS NOT NULL)""",
    }
}


def summarise(
    target: Target, engine: Engine, selection: Selection, by: Sequence[str], zone: tzinfo | None
) -> tuple[Summary, dict[str, str]]:
    """The summary, and the cause for each file that it had to leave out."""
    question = _Question(engine, selection, by, zone)
    return with_catalog(target, question.tables, question.answer)


class _Question:
    def __init__(
        self, engine: Engine, selection: Selection, by: Sequence[str], zone: tzinfo | None
    ) -> None:
        self.engine, self.selection, self.by, self.zone = engine, selection, tuple(by), zone
        self.is_by_tool = bool(set(by) & set(TOOL_DIMENSIONS))
        self.figures = _TOOL_FIGURES if self.is_by_tool else _COST_FIGURES
        self.figure_names = [name for figures in self.figures.values() for name in figures]
        self.tables = [table for table in COUNTED if table.name in self.figures]
        self.is_by_period = bool(set(by) & set(PERIODS))

    def answer(self, catalog: Catalog) -> Summary:
        self.engine.attach(catalog)
        define_sessions(self.engine)
        self._tally()
        labels = [f"{self._label(name)} AS by_{name}" for name in self.by]
        self.engine.view("labelled", f"SELECT {', '.join(['*', *labels])} FROM tallies")
        shape = _tool_row if self.is_by_tool else _cost_row
        rows = [
            {name: _text(name, sums[f"by_{name}"]) for name in self.by} | shape(sums)
            for sums in self._sums([f"by_{name}" for name in self.by])
            if sums["tallies"]
        ]
        summary = Summary(self.by, ordered(rows, self.by), shape(self._sums([])[0]))
        if not self.is_by_tool:
            summary.unpriced_models = self._models("unpriced")
            summary.agent_priced_models = self._models("recorded")
        return summary

    def _tally(self) -> None:
        """Sum the selected events by session, model and whatever else is asked about."""
        others = [n for n in self.by if n not in (*PERIODS, "model")]
        groups = [
            *(f"{_LABELS.get(name, name)} AS of_{name}" for name in others),
            "session_key, converses, model AS of_model",
            f"CAST(floor(unix_micros(time) / {QUARTER_HOUR}) AS BIGINT) AS quarter"
            if self.is_by_period
            else "CAST(NULL AS BIGINT) AS quarter",
        ]
        bounds = self.selection.since, self.selection.until
        period, reach = within(bounds), within(reach_of(self.engine, bounds))
        sources = [
            (folded(table, self.engine.keep, period, reach), self.figures[table.name])
            for table in map(self._narrowed, self.tables)
        ]
        if not self.is_by_tool:
            sources.append((_idle_sessions(self.tables, period), {}))
        selected = self._selected()
        parts = []
        for source, figures in sources:
            sums = (f"{figures.get(name, 'NULL')} AS {name}" for name in self.figure_names)
            parts.append(
                f"""SELECT {", ".join([*groups, *sums])} FROM ({source}) AS events
                    WHERE {selected} GROUP BY ALL"""
            )
        self.engine.keep("tallies", " UNION ALL ".join(parts))

    def _narrowed(self, table: Table) -> Table:
        """Without the columns that this question has no use for."""
        words = re.findall(r"\w+", " ".join(self.figures[table.name].values()))
        used = {"time", "model", *self.by, *words}
        return table._replace(columns=tuple(c for c in table.columns if c.name in used))

    def _selected(self) -> str:
        """A condition on `session_key`."""
        selection, literal = self.selection, self.engine.literal
        conditions = []
        if selection.agents:
            conditions.append(f"agent IN ({', '.join(map(literal, selection.agents))})")
        if parts := [literal(part.lower()) for part in selection.session_ids]:
            conditions.append(" OR ".join(f"contains(lower(session_id), {p})" for p in parts))
        if selection.project:
            place = "concat(coalesce(project, ''), ' ', coalesce(project_path, ''))"
            known = self.engine.fetch(
                f"SELECT DISTINCT {place}, project, project_path FROM sessions"
            )
            places = [
                literal(p) for p, *rest in known.rows if is_in_project(selection.project, *rest)
            ]
            conditions.append(f"{place} IN ({', '.join(places)})" if places else "false")
        if not conditions:
            return "true"
        return f"session_key IN (SELECT key FROM sessions WHERE ({') AND ('.join(conditions)}))"

    def _label(self, dimension: str) -> str:
        if dimension not in PERIODS:
            return f"of_{dimension}"
        seconds = f"quarter * {QUARTER_HOUR // SECOND} + {self._offset()}"
        day = f"DATE '1970-01-01' + CAST(floor(({seconds}) / 86400) AS INTEGER)"
        return f"CAST(date_trunc('{dimension}', {day}) AS DATE)"

    def _offset(self) -> str:
        """The zone's offset in a `quarter`, by the same rules as on one machine."""

        def offset(quarter: int) -> int:
            moment = datetime.fromtimestamp(quarter * QUARTER_HOUR // SECOND, UTC)
            return (moment.astimezone(self.zone).utcoffset() or timedelta()) // timedelta(seconds=1)

        found = self.engine.fetch("SELECT DISTINCT quarter FROM tallies ORDER BY quarter").rows
        steps = [
            f"WHEN quarter <= {max(run)} THEN {seconds}"
            for seconds, run in groupby((quarter for (quarter,) in found), offset)
        ]
        return f"CASE {' '.join(steps)} END" if steps else "0"

    def _sums(self, groups: list[str]) -> list[Row]:
        sums = [
            "count(*) AS tallies",
            "count(DISTINCT CASE WHEN converses THEN session_key END) AS sessions",
            *(f"sum({name}) AS {name}" for name in self.figure_names),
        ]
        found = self.engine.fetch(f"SELECT {', '.join(groups + sums)} FROM labelled GROUP BY ALL")
        return [dict(zip(found.columns, row, strict=True)) for row in found.rows]

    def _models(self, figure: str) -> list[str]:
        found = self.engine.fetch(f"SELECT DISTINCT of_model FROM tallies WHERE {figure} > 0")
        return sorted({model or UNNAMED_MODEL for (model,) in found.rows})


def _idle_sessions(tables: list[Table], period: str) -> str:
    """A fork with nothing of its own is a session all the same, on the day that it ended."""
    lost = " UNION ALL ".join(
        f"SELECT copy_id FROM contested_{table.name} WHERE session_key <> owning_session"
        for table in tables
    )
    return f"""
        SELECT * FROM (
            SELECT key AS session_key, converses, first_host AS host, owner AS user, agent,
                   session_id, project, branch, model, CAST(NULL AS STRING) AS subagent,
                   ended AS time
            FROM copies LEFT JOIN (
                SELECT copy_id, count(*) AS events_lost FROM ({lost}) AS lost GROUP BY copy_id
            ) AS losses USING (copy_id)
            WHERE copy_id = fullest_id AND converses AND events_counted = coalesce(events_lost, 0)
        ) AS idle WHERE {period}
    """


def _text(dimension: str, value: Any) -> Any:
    return PERIODS[dimension](value) if dimension in PERIODS else value


def _cost_row(sums: Row) -> Row:
    counts = ("sessions", "user_messages", "assistant_messages", "tool_calls")
    sources = [name for name, n in (("list", sums["listed"]), ("agent", sums["recorded"])) if n]
    return {
        **{name: int(sums[name] or 0) for name in counts},
        **{name: None if sums[name] is None else int(sums[name]) for name in _TOKENS},
        "cost_usd": rounded_cost(sums["cost_usd"]) if sources else None,
        "cost_source": "mixed" if len(sources) > 1 else min(sources, default=None),
        "cost_is_partial": bool(sources and sums["unpriced"]),
    }


def _tool_row(sums: Row) -> Row:
    duration = sums["duration"]
    return {
        **{name: int(sums[name] or 0) for name in ("tool_calls", "failed_calls", "denied_calls")},
        "tool_seconds": None if duration is None else round(int(duration) / SECOND, 3),
    }
