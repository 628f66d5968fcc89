"""Counts, tokens and cost, in rows and in all."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from typing import Any

from msgspec import Struct

from agentwake.history import History
from agentwake.model import Selection, Session, Tally
from agentwake.pricing import Cost, Prices
from agentwake.usage.dimensions import PERIODS, labeller

Row = dict[str, Any]
Priced = tuple[Tally, Cost | None]

UNNAMED_MODEL = "unknown"
_COST_DIGITS = 8


class Summary(Struct):
    by: tuple[str, ...]
    #: A row has its value in each dimension, then the keys of `totals`.
    rows: list[Row]
    totals: Row
    #: Models whose tokens `cost_usd` leaves out, and those for which it takes the agent's word.
    unpriced_models: list[str] = []
    agent_priced_models: list[str] = []


def summarise(
    history: History,
    prices: Prices,
    selection: Selection,
    by: Sequence[str] = ("day",),
    zone: tzinfo | None = None,
) -> Summary:
    return grouped(priced_tallies(history, prices, selection), by, zone)


def priced_tallies(history: History, prices: Prices, selection: Selection) -> list[Priced]:
    """Take these once to group them in several ways."""
    tallies = history.tallies(selection)
    if not (sizes := prices.learn(tallies)) <= history.CONTEXT_SIZES:
        tallies = history.tallies(selection, sizes)
    return [(tally, prices.of_tally(tally)) for tally in tallies]


def grouped(priced: list[Priced], by: Sequence[str], zone: tzinfo | None) -> Summary:
    labellers = [labeller(dimension, zone) for dimension in by]
    groups: dict[tuple[str | None, ...], list[Priced]] = defaultdict(list)
    for item in priced:
        groups[tuple([label(item[0]) for label in labellers])].append(item)
    rows = [dict(zip(by, key, strict=True)) | _figures(items) for key, items in groups.items()]
    return Summary(
        tuple(by),
        ordered(rows, by),
        _figures(priced),
        _models(tally for tally, cost in priced if cost is None and _has_tokens(tally)),
        _models(tally for tally, cost in priced if cost and cost.source == "agent"),
    )


def leading(priced: list[Priced], dimension: str, count: int) -> list[tuple[str, Row]]:
    """The costliest names with their figures. If there are too many, the last holds the rest."""
    label = labeller(dimension, None)
    rows = grouped(priced, [dimension], None).rows
    rows = [row for row in rows if row[dimension] or row["assistant_messages"] or row["cost_usd"]]
    named = [(row[dimension] or "unknown", row) for row in rows]
    if len(rows) > count:
        rest = {row[dimension] for row in rows[count - 1 :]}
        others = _figures([item for item in priced if label(item[0]) in rest])
        named[count - 1 :] = [(f"{len(rest)} more", others)]
    return named


def by_session(priced: list[Priced]) -> list[tuple[Session, Row]]:
    """Each conversation with its figures."""
    groups: dict[int, list[Priced]] = defaultdict(list)
    for item in priced:
        if item[0].session.is_conversation:
            groups[id(item[0].session)].append(item)
    return [(items[0][0].session, _figures(items)) for items in groups.values()]


def ordered(rows: list[Row], by: Sequence[str]) -> list[Row]:
    """Periods in order of time; within one, the costliest or busiest first."""
    periods = [dimension for dimension in by if dimension in PERIODS]
    return sorted(
        rows,
        key=lambda row: (
            [row[period] or "" for period in periods],
            [-(row.get(figure) or 0) for figure in ("cost_usd", "output_tokens", "tool_calls")],
            [row[dimension] or "" for dimension in by],
        ),
    )


def _figures(priced: list[Priced]) -> Row:
    tallies = [tally for tally, _ in priced]
    tokens = [tally.tokens for tally in tallies]
    costs = [cost for _, cost in priced if cost]
    sources = {cost.source for cost in costs}
    return {
        "sessions": len({id(tally.session) for tally in tallies if tally.session.is_conversation}),
        "user_messages": sum([tally.user_messages for tally in tallies]),
        "assistant_messages": sum([tally.assistant_messages for tally in tallies]),
        "tool_calls": sum([tally.tool_calls for tally in tallies]),
        "input_tokens": _known_sum([t.input for t in tokens if t.input is not None]),
        "output_tokens": _known_sum([t.output for t in tokens if t.output is not None]),
        "cache_read_tokens": _known_sum([t.cache_read for t in tokens if t.cache_read is not None]),
        "cache_write_tokens": _known_sum(
            [t.cache_write for t in tokens if t.cache_write is not None]
        ),
        "cost_usd": rounded_cost(sum([cost.usd for cost in costs])) if costs else None,
        "cost_source": "mixed" if len(sources) > 1 else min(sources, default=None),
        "cost_is_partial": bool(costs) and any(c is None and _has_tokens(t) for t, c in priced),
    }


def rounded_cost(usd: float) -> float:
    """Rounded twice, so that a sum which ends in 5 comes out alike in any order of adding."""
    return round(round(usd, _COST_DIGITS + 3), _COST_DIGITS)


def _known_sum(counts: list[int]) -> int | None:
    return sum(counts) if counts else None


def _has_tokens(tally: Tally) -> bool:
    return bool(tally.tokens.all_input or tally.tokens.output)


def _models(tallies: Iterable[Tally]) -> list[str]:
    return sorted({tally.model or UNNAMED_MODEL for tally in tallies})
