"""Spend over time, as stacked bars."""

from collections import defaultdict
from datetime import date, timedelta, tzinfo
from math import floor, log10
from typing import NamedTuple

from agentwake.usage import wording
from agentwake.usage.dimensions import PERIODS
from agentwake.usage.summary import Priced, grouped

_MAX_BARS = 92
_MAX_SERIES = 5
_LABELS = 4
OTHERS = "others"


class Bar(NamedTuple):
    label: str
    total: str
    #: Each series' place in the legend, its share of the chart's height, and its value.
    parts: list[tuple[int, float, str]]
    is_labelled: bool


class Chart(NamedTuple):
    title: str
    series: list[str]
    bars: list[Bar]
    #: Each grid line's share of the chart's height, and its value.
    grid: list[tuple[float, str]]


def spend_chart(priced: list[Priced], zone: tzinfo | None) -> Chart:
    """By model. Where nothing has a price, it shows prompts instead."""
    summary = grouped(priced, ("day", "model"), zone)
    is_priced = bool(summary.totals["cost_usd"])
    figure = "cost_usd" if is_priced else "user_messages"
    words = wording.dollars if is_priced else wording.short_count
    period, labels = _periods(*(date.fromisoformat(summary.rows[i]["day"]) for i in (0, -1)))
    sums: dict[str, float] = defaultdict(float)
    for row in summary.rows:
        sums[row["model"] or "unknown"] += row[figure] or 0
    series = sorted(filter(sums.get, sums), key=lambda model: -sums[model])
    if len(series) > _MAX_SERIES + 1:
        series[_MAX_SERIES:] = [OTHERS]
    stacks = {label: [0.0] * len(series) for label in labels}
    for row in summary.rows:
        model, label = row["model"] or "unknown", PERIODS[period](date.fromisoformat(row["day"]))
        if row[figure] and label in stacks:
            stacks[label][series.index(model) if model in series else -1] += row[figure]
    lines = _grid(max(map(sum, stacks.values())), 0.01 if is_priced else 1)
    every = -(-len(labels) // _LABELS)
    bars = [
        Bar(
            label,
            words(sum(stack)),
            [
                (index, value / lines[-1], words(value))
                for index, value in enumerate(stack)
                if value
            ],
            place % every == every // 2,
        )
        for place, (label, stack) in enumerate(stacks.items())
    ]
    grid = [(line / lines[-1], words(line).removesuffix(".00")) for line in lines]
    return Chart(f"{'Spend' if is_priced else 'Prompts'} by {period}", series, bars, grid)


def _periods(first: date, last: date) -> tuple[str, list[str]]:
    """The finest period that fits, with every one from first to last."""
    days = [first + timedelta(days=offset) for offset in range((last - first).days + 1)]
    for period in PERIODS:
        if len(labels := list(dict.fromkeys(map(PERIODS[period], days)))) <= _MAX_BARS:
            break
    return period, labels[-10 * _MAX_BARS :]


def _grid(peak: float, finest: float) -> list[float]:
    """Round values from zero to just above the peak."""
    unit = max(10 ** floor(log10(max(peak, finest) / 4)), finest)
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor * 4 >= peak)
    return [step * index for index in range(max(int(-(-peak // step)), 1) + 1)]
