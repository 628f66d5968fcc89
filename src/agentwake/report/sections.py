"""The page's lists. Names are redacted as the page is written; text is left out here."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from agentwake.browse.titles import title_of
from agentwake.detect import LEVELS, Finding
from agentwake.history import History
from agentwake.model import Entry, Selection, Session
from agentwake.pricing import Prices
from agentwake.report.timeline import Timeline, timeline
from agentwake.usage.summary import Priced, Row, by_session, leading
from agentwake.usage.tools import summarise_tools

_MAX_SHARES = 7
_MAX_TOOLS = 12
_MAX_SESSIONS = 10
_MAX_FINDINGS_OF_A_RULE = 20


class Share(NamedTuple):
    name: str
    row: Row
    #: Of all spend.
    fraction: float


class Costly(NamedTuple):
    session: Session
    row: Row
    title: str | None
    timeline: Timeline


class Raised(NamedTuple):
    """A rule's findings: how many, and the latest."""

    total: int
    latest: list[Finding]


def shares(priced: list[Priced], dimension: str) -> list[Share]:
    named = leading(priced, dimension, _MAX_SHARES)
    whole = sum(row["cost_usd"] or 0 for _, row in named) or 1
    return [Share(name, row, (row["cost_usd"] or 0) / whole) for name, row in named]


def tools(history: History, selection: Selection) -> tuple[Row, list[Row]]:
    """The totals, and the tools that failed most or else were called most."""
    summary = summarise_tools(history, selection, ["tool"])
    rows = sorted(summary.rows, key=lambda row: -row["failed_calls"] - row["denied_calls"])
    return summary.totals, rows[:_MAX_TOOLS]


def by_rule(findings: Iterable[Finding]) -> list[Raised]:
    """The gravest rule first."""
    groups: dict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: -(finding.time or 0)):
        groups[finding.rule].append(finding)
    ordered = sorted(groups.values(), key=lambda g: (-LEVELS.index(g[0].level), -len(g)))
    return [Raised(len(group), group[:_MAX_FINDINGS_OF_A_RULE]) for group in ordered]


def costliest(
    history: History, prices: Prices, priced: list[Priced], selection: Selection, *, titles: bool
) -> list[Costly]:
    def draw(session: Session, row: Row) -> Timeline:
        def weigh(entry: Entry) -> float:
            if not row["cost_usd"]:
                return entry.tokens.output or 1
            cost = prices.of_entry(entry)
            return cost.usd if cost else 0

        return timeline(history.entries(session, selection), weigh)

    ranked = sorted(
        by_session(priced),
        key=lambda item: [-(item[1][key] or 0) for key in ("cost_usd", "assistant_messages")],
    )
    return [
        Costly(s, row, title_of(history.transcript(s)) if titles else None, draw(s, row))
        for s, row in ranked[:_MAX_SESSIONS]
    ]
