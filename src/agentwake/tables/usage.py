"""`ai_agent_usage`: tokens and cost, from the ledger alone."""

from collections.abc import Iterator
from functools import cached_property

from agentwake.model import Entry, Session
from agentwake.pricing import Cost
from agentwake.tables.catalog import Catalog
from agentwake.tables.table import (
    Column,
    Row,
    Table,
    by_session,
    identity_columns,
    path_column,
    seconds,
)
from agentwake.tables.text import label

_KINDS = {"response": "response", "usage": "bulk"}


class Charge(Row, dict=True):
    entry: Entry
    catalog: Catalog

    @cached_property
    def cost(self) -> Cost | None:
        return self.catalog.prices.of_entry(self.entry)


def _rows(catalog: Catalog, session: Session, with_text: bool) -> Iterator[Charge]:
    for entry in catalog.history.entries(session, catalog.selection):
        if entry.kind in _KINDS:
            yield Charge(session, f"{entry.kind} {entry.key}", entry, catalog)


def _tokens(kind: str, meaning: str) -> Column[Charge]:
    return Column(f"{kind}_tokens", "BIGINT", meaning, lambda row: getattr(row.entry.tokens, kind))


TABLE = Table(
    "ai_agent_usage",
    "A row per model response, or per figure that an agent records only in bulk. It holds no text.",
    (
        *identity_columns(Charge),
        Column(
            "timestamp",
            "BIGINT",
            "The time that `usage` files it under, in Unix seconds",
            lambda row: seconds(row.entry.time),
        ),
        Column("kind", "TEXT", "response or bulk", lambda row: _KINDS[row.entry.kind]),
        Column("model", "TEXT", "The model that answered", lambda row: label(row.entry.model)),
        Column(
            "project",
            "TEXT",
            "One name for a repository, whichever agent or worktree it was reached through",
            lambda row: label(row.session.project),
        ),
        Column("git_branch", "TEXT", "The branch at the time", lambda row: label(row.entry.branch)),
        Column(
            "subagent",
            "TEXT",
            "The sub-agent's type; empty for the main thread",
            lambda row: label(row.entry.subagent),
        ),
        _tokens("input", "Input that was not served from the cache"),
        _tokens("output", "Output, with reasoning"),
        _tokens("cache_read", "Input served from the cache"),
        _tokens("cache_write", "Input stored in the cache"),
        _tokens("reasoning", "The part of the output that was reasoning"),
        Column("cost_usd", "DOUBLE", "In US dollars", lambda row: row.cost and row.cost.usd),
        Column(
            "cost_source",
            "TEXT",
            "list (list prices, or yours) or agent (its own figure); empty if it is unpriced",
            lambda row: row.cost and row.cost.source,
        ),
        path_column(Charge),
    ),
    by_session(_rows),
    weight=100,
    covers_all=True,
)
