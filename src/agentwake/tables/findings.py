"""`ai_agent_findings`: what `detect` reports."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentwake.model import Session
from agentwake.tables.catalog import Catalog
from agentwake.tables.table import (
    Column,
    Groups,
    Row,
    Table,
    identity_columns,
    path_column,
    seconds,
)
from agentwake.tables.text import cut, label

if TYPE_CHECKING:
    from agentwake.detect import Finding

# A selection compares each of its ids with each session, so a long list costs more than it saves.
_MAX_NAMED_SESSIONS = 500


class Found(Row):
    finding: "Finding"
    evidence: str


def _rows(catalog: Catalog, sessions: list[Session], with_text: bool) -> Groups[Found]:
    from agentwake import detect

    if not sessions:
        return
    wanted = {(session.user, session.agent, session.id): session for session in sessions}
    users, agents, ids = (tuple(set(names)) for names in zip(*wanted, strict=True))
    selection = replace(catalog.selection, users=users, agents=agents)
    if len(ids) <= _MAX_NAMED_SESSIONS:
        selection = replace(selection, session_ids=ids)
    search = detect.findings if with_text else detect.verdicts
    for finding in search(catalog.history, selection, *detect.configured(catalog.settings)):
        if session := wanted.get((finding.user, finding.agent, finding.session_id)):
            evidence = cut(finding.evidence, catalog.limits.max_content_bytes).text
            yield session, [Found(session, finding.id, finding, evidence)]


def _field(name: str, meaning: str) -> Column[Found]:
    return Column(name, "TEXT", meaning, lambda row: getattr(row.finding, name))


TABLE = Table(
    "ai_agent_findings",
    "A row per finding of `detect`, with the rules and silences in the settings.",
    (
        *identity_columns(Found),
        _field("id", "The same on every run and machine"),
        Column(
            "timestamp",
            "BIGINT",
            "Of the last event that the rule needed, in Unix seconds",
            lambda row: seconds(row.finding.time),
        ),
        _field("rule", "The rule's name"),
        _field("title", "What the rule looks for"),
        _field("level", "informational, low, medium, high or critical"),
        _field("outcome", "How the call ended: ok, failed, or denied (it never ran)"),
        Column("project", "TEXT", "As in ai_agent_usage", lambda row: label(row.finding.project)),
        Column(
            "evidence",
            "TEXT",
            "A line for each step, with secrets scrubbed; empty once the transcript is gone",
            lambda row: row.evidence,
            is_text=True,
        ),
        _field("advice", "What to do about it"),
        Column(
            "tags",
            "TEXT",
            "The rule's OWASP and ATLAS tags, joined by commas",
            lambda row: ",".join(row.finding.tags),
        ),
        path_column(Found),
    ),
    _rows,
    weight=300,
    covers_all=True,
)
