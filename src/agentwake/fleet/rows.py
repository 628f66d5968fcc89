"""A session as rows of the stored tables. Only what is named here leaves the machine."""

from collections.abc import Iterable
from functools import cache
from hashlib import blake2b
from typing import Any

import msgspec
from msgspec import Struct

from agentwake.browse.titles import TitleWatch
from agentwake.detect import Finding
from agentwake.fleet.schema import COUNTERS, FINDINGS, PROMPTS, TOOL_CALLS, USAGE
from agentwake.history.transcript import Transcript, is_prompt
from agentwake.model import Entry, Message, Session, ToolCall
from agentwake.pricing import Prices
from agentwake.privacy.redaction import Redactor, project_label
from agentwake.privacy.secrets import scrub, scrub_value

Row = dict[str, Any]

_COUNTER_NAMES = [column.name for column in COUNTERS]
#: In characters. Arguments can hold whole files.
MAX_TEXT = 64_000


def digest(*values: Any) -> int:
    """64 bits, signed as Parquet's readers want them. Stored keys depend on this recipe."""
    return int.from_bytes(
        blake2b(msgspec.msgpack.encode(values), digest_size=8).digest(), signed=True
    )


class Content(Struct):
    """A session's scrubbed text."""

    title: str | None = None
    #: More columns for an entry's row, by its key.
    columns: dict[int, Row] = {}


def content_of(transcript: Transcript) -> Content:
    watch, agent = TitleWatch(), transcript.session.agent
    columns: dict[int, Row] = {}
    for event in watch.over(transcript.events()):
        if event.origin is None or event.inherited:
            continue
        if type(event) is Message and is_prompt(event):
            columns[digest(agent, "prompt", event.key)] = {"text": scrub(event.text)[:MAX_TEXT]}
        elif type(event) is ToolCall:
            arguments = msgspec.json.encode(scrub_value(event.arguments)).decode()
            columns[digest(agent, "call", event.key)] = {
                "command": event.command and scrub(event.command)[:MAX_TEXT],
                "arguments": None if event.arguments is None else arguments[:MAX_TEXT],
            }
    return Content(watch.title, columns)


def evidence_of(findings: Iterable[Finding]) -> dict[int, Row]:
    """In the form of `Content.columns`."""
    return {_finding_key(f): {"evidence": f.evidence} for f in findings if f.evidence}


def _finding_key(finding: Finding) -> int:
    return digest("finding", finding.id)


class RowMaker:
    def __init__(self, prices: Prices, include_content: bool) -> None:
        self._prices = prices
        # Names and paths get no placeholder with a digest, so no key is needed.
        self._redactor = redactor = Redactor(include_content=include_content)
        self.name = cache(lambda name: name and redactor.name(name))

    def session(self, session: Session, coverage: tuple[int, int], counted: int) -> Row:
        return {
            "key": digest(session.agent, session.id),
            "project": project_label(session.project),
            "project_path": session.project_path and self._redactor.path(session.project_path),
            "branch": self.name(session.branch),
            "model": self.name(session.model),
            "agent_version": self.name(session.agent_version),
            "forked_from": self.name(session.forked_from),
            "started": session.started,
            "ended": session.ended or session.modified,
            "is_conversation": session.is_conversation,
            "store_rank": coverage[0],
            "events_read": coverage[1],
            "events_counted": counted,
        }

    def entry(self, agent: str, entry: Entry) -> tuple[str, Row]:
        """Its table, and its row there."""
        row: Row = {
            "key": digest(agent, entry.kind, entry.key),
            "time": entry.time,
            "model": self.name(entry.model),
            "branch": self.name(entry.branch),
            "subagent": self.name(entry.subagent),
        }
        if entry.kind == "prompt":
            return PROMPTS.name, row
        if entry.kind == "call":
            return TOOL_CALLS.name, row | {
                "ended": entry.ended,
                "tool": self.name(entry.tool),
                "action": entry.action,
                "mcp_server": self.name(entry.mcp_server),
                "outcome": entry.outcome,
            }
        is_bulk = entry.kind == "usage"
        cost = self._prices.of_entry(entry)
        row.update(zip(_COUNTER_NAMES, msgspec.structs.astuple(entry.tokens), strict=True))
        row.update(is_bulk=is_bulk, cost_usd=cost and cost.usd, cost_source=cost and cost.source)
        return USAGE.name, row

    def findings(self, findings: Iterable[Finding]) -> list[tuple[str, Row]]:
        rows = (
            {
                "key": _finding_key(finding),
                "time": finding.time,
                "id": finding.id,
                "rule": self.name(finding.rule),
                "title": scrub(finding.title),
                "level": finding.level,
                "outcome": finding.outcome,
            }
            for finding in findings
        )
        return [(FINDINGS.name, row) for row in rows]
