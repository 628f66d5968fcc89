"""`ai_agent_tool_calls`: what agents ran and touched, in the same terms for all of them."""

from collections.abc import Iterator

from agentwake.history.invocations import Invocation, invocations
from agentwake.model import Entry, Session
from agentwake.privacy.secrets import scrub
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
from agentwake.tables.text import Cut, cut, label

_UNREAD = cut("", 0)


class Call(Row):
    entry: Entry
    command: Cut = _UNREAD
    path: Cut = _UNREAD
    url: Cut = _UNREAD

    @property
    def time(self) -> int | None:
        """The ledger dates a session without times by its file, which says nothing of a call."""
        return self.entry.time if self.session.started else None

    @property
    def milliseconds(self) -> int | None:
        return self.time and self.entry.ended and max(self.entry.ended - self.time, 0) // 1000


def _rows(catalog: Catalog, session: Session, with_text: bool) -> Iterator[Call]:
    history, limit = catalog.history, catalog.limits.max_content_bytes
    entries = history.entries(session, catalog.selection)
    calls = {entry.key: entry for entry in entries if entry.kind == "call"}
    for invocation in invocations(history.events(session)) if with_text and calls else ():
        if entry := calls.pop(invocation.call.key, None):
            texts = (cut(scrub(text), limit) for text in _texts(invocation))
            yield Call(session, entry.key, entry, *texts)
    yield from (Call(session, key, entry) for key, entry in calls.items())


def _texts(invocation: Invocation) -> tuple[str, str, str]:
    urls = [step.url for step in invocation.steps if step.url]
    url = "\n".join(urls) or invocation.call.url
    return invocation.command or "", "\n".join(dict.fromkeys(invocation.paths)), url or ""


TABLE = Table(
    "ai_agent_tool_calls",
    "A row per tool call. Without command, path, url and truncated, it opens no transcript.",
    (
        *identity_columns(Call),
        Column(
            "timestamp",
            "BIGINT",
            "When it was called, in Unix seconds",
            lambda call: seconds(call.time),
        ),
        Column(
            "tool_name",
            "TEXT",
            "The agent's name for the tool",
            lambda call: label(call.entry.tool),
        ),
        Column(
            "action",
            "TEXT",
            "shell, read, write, search, fetch, mcp, delegate or other",
            lambda call: call.entry.action,
        ),
        Column("command", "TEXT", "The shell text", lambda call: call.command.text, is_text=True),
        Column(
            "path",
            "TEXT",
            "The files or folders that it names, one to a line",
            lambda call: call.path.text,
            is_text=True,
        ),
        Column("url", "TEXT", "The URL that it names", lambda call: call.url.text, is_text=True),
        Column(
            "mcp_server",
            "TEXT",
            "The server of an MCP tool",
            lambda call: label(call.entry.mcp_server),
        ),
        Column(
            "outcome",
            "TEXT",
            "ok, failed, or denied (it never ran); empty if no result was recorded",
            lambda call: call.entry.outcome,
        ),
        Column(
            "duration_ms",
            "BIGINT",
            "From the call to its result, with any wait for approval",
            lambda call: call.milliseconds,
        ),
        Column(
            "subagent",
            "TEXT",
            "The type of the sub-agent that made it; empty for the main thread",
            lambda call: label(call.entry.subagent),
        ),
        Column(
            "truncated",
            "INTEGER",
            "1 if --max-content-bytes cut command, path or url",
            lambda call: int(any(t.is_truncated for t in (call.command, call.path, call.url))),
            is_text=True,
        ),
        path_column(Call),
    ),
    by_session(_rows),
    weight=300,
)
