"""The parts of the overview's screen."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import zip_longest
from typing import NamedTuple

from rich.text import Text

from agentwake.cli.output import one_line
from agentwake.usage import wording
from agentwake.usage.summary import Priced, Row, leading
from agentwake.usage.wording import plural

_BARS = " ▁▂▃▄▅▆▇█"
_CHART_HEIGHT = 3
_TOP = 5
_GAP = 3
# The share of the width that each breakdown takes.
_BREAKDOWNS = {"agent": 0.3, "model": 0.38, "project": 0.32}
_NARROW = 64
_RELEASE_DATE = re.compile(r"-20\d{6}$")


class Recent(NamedTuple):
    """A session's line, in words that are safe to print."""

    when: str
    id: str
    agent: str
    cost: str
    title: str


def headline(totals: Row, first: date, last: date) -> Iterator[Text]:
    period = f"{first} to {last}"
    spend = "No priced usage" if totals["cost_usd"] is None else wording.marked_cost(totals)
    yield Text.assemble((spend, "bold"), f" in {plural((last - first).days + 1, 'day')}, {period}")
    facts = [plural(totals["sessions"], "session"), plural(totals["user_messages"], "prompt")]
    if tokens := wording.all_tokens(totals):
        facts.append(f"{wording.short_count(tokens)} tokens")
    if (rate := wording.cache_hit_rate(totals)) is not None:
        facts.append(f"{rate:.0%} cache hit rate")
    yield Text(" · ".join(facts))


def chart(days: list[Row], first: date, last: date, width: int) -> Iterator[Text]:
    """Spend by day, or prompts where nothing has a price. A long period shares days to a bar."""
    is_priced = any(day["cost_usd"] for day in days)
    figure = "cost_usd" if is_priced else "user_messages"
    length = (last - first).days + 1
    step = -(-length // width)
    values = [0.0] * -(-length // step)
    for day in days:
        if 0 <= (offset := (date.fromisoformat(day["day"]) - first).days) < length:
            values[offset // step] += day[figure] or 0
    peak = max(values)
    most = wording.dollars(peak) if is_priced else wording.count(int(peak))
    title = f"{'Spend' if is_priced else 'Prompts'} by {'day' if step == 1 else f'{step} days'}"
    when = f"{'on' if step == 1 else 'from'} {first + timedelta(days=values.index(peak) * step)}"
    yield Text.assemble((title, "bold"), (f"  highest {most} {when}", "dim"))
    bar_width = min(width // len(values), 4)
    eighths = [max(1, round(value / peak * 8 * _CHART_HEIGHT)) if value else 0 for value in values]
    for level in reversed(range(_CHART_HEIGHT)):
        marks = [_BARS[min(max(height - 8 * level, 0), 8)] for height in eighths]
        marks = marks if level else [mark.strip() or "·" for mark in marks]
        bars = ((mark * max(bar_width - 1, 1)).ljust(bar_width) for mark in marks)
        yield Text("".join(bars).rstrip(), "cyan")
    span = bar_width * len(values) - (bar_width > 1)
    yield Text(f"{first} ".ljust(span - len(str(last))) + str(last), "dim")


def breakdowns(priced: list[Priced], width: int) -> Iterator[Text]:
    if width < _NARROW:
        for dimension in _BREAKDOWNS:
            yield from _breakdown(priced, dimension, width)
        return
    widths = [int((width - 2 * _GAP) * share) for share in _BREAKDOWNS.values()]
    columns = [_breakdown(priced, d, w) for d, w in zip(_BREAKDOWNS, widths, strict=True)]
    for cells in zip_longest(*columns):
        padded = (cell or Text(" " * w) for cell, w in zip(cells, widths, strict=True))
        line = Text(" " * _GAP).join(padded)
        line.rstrip()
        yield line


def recent_sessions(sessions: Sequence[Recent], width: int) -> Iterator[Text]:
    yield Text("Recent sessions", "bold")
    id_width, agent_width, cost_width = (max(len(s[i]) for s in sessions) for i in (1, 2, 3))
    for session in sessions:
        line = Text.assemble(
            (f"{session.when}  ", "dim"),
            (f"{session.id:{id_width}}  ", "cyan"),
            f"{session.agent:{agent_width}}  " if width >= _NARROW else "",
            f"{session.cost:>{cost_width}}  {session.title}",
        )
        line.truncate(width, overflow="ellipsis")
        yield line


def _breakdown(priced: list[Priced], dimension: str, width: int) -> list[Text]:
    lines = [Text(dimension.capitalize().ljust(width), "bold")]
    for name, row in leading(priced, dimension, _TOP):
        cost = wording.marked_cost(row)
        room = max(width - len(cost) - 1, 1)
        label = Text(one_line(name if len(name) <= room else _RELEASE_DATE.sub("", name)))
        label.truncate(room, overflow="ellipsis", pad=True)
        lines.append(label.append(f" {cost}"))
    return lines
