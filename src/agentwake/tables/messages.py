"""`ai_agent_session_messages`: conversations, a row per block of content."""

from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from agentwake.model import Message, Role, Session, ToolCall, ToolResult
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
from agentwake.tables.text import Cut, cut, json_text, label, output_text

Content = Message | ToolCall | ToolResult


class _Turn(Struct, gc=False):
    index: int
    role: Role
    time: int | None
    model: str | None
    blocks: int = 0


class Block(Row, dict=True):
    event: Content
    turn: _Turn
    index: int
    tool: str | None
    max_bytes: int

    @property
    def type(self) -> str:
        if isinstance(self.event, Message):
            return "thinking" if self.event.thinking else "text"
        return "tool_use" if isinstance(self.event, ToolCall) else "tool_result"

    @cached_property
    def content(self) -> Cut:
        event = self.event
        if isinstance(event, Message):
            text = scrub(event.text)
        elif isinstance(event, ToolCall):
            # Always valid JSON: one malformed value would fail a whole query in json_extract.
            text = json_text({} if event.arguments is None else event.arguments)
        else:
            text = output_text(event.output)
        return cut(text, self.max_bytes)


def _rows(catalog: Catalog, session: Session, with_text: bool) -> Iterator[Block]:
    since, until = catalog.selection.since or 0, catalog.selection.until or float("inf")
    for block in _blocks(catalog, session):
        if block.turn.time is None or since <= block.turn.time < until:
            yield block


def _blocks(catalog: Catalog, session: Session) -> Iterator[Block]:
    transcript = catalog.history.transcript(session)
    models = {entry.key: entry.model for entry in transcript.entries if entry.kind != "prompt"}
    tools = {entry.key: entry.tool for entry in transcript.entries if entry.kind == "call"}
    # A response is one turn, even where results are written between its calls.
    turns: dict[str, _Turn] = {}
    for event in transcript.events():
        if not isinstance(event, Content) or event.inherited:
            continue
        key = f"{type(event).__name__} {event.key}"
        role = _role(event)
        response = None if isinstance(event, ToolResult) or role != "assistant" else event.response
        if (turn := turns.get(response or key)) is None:
            model = models.get(response or event.key) if role == "assistant" else None
            # The time that the ledger supplies for a lost event may be only its file's.
            time = event.time if event.origin or session.started else None
            turn = turns[response or key] = _Turn(len(turns), role, time, model)
        if isinstance(event, ToolCall):
            tools[event.key] = event.name
        tool = None if isinstance(event, Message) else tools.get(event.key)
        yield Block(session, key, event, turn, turn.blocks, tool, catalog.limits.max_content_bytes)
        turn.blocks += 1


def _role(event: Content) -> Role:
    if isinstance(event, Message):
        return "system" if event.role == "user" and event.thread else event.role
    return "assistant" if isinstance(event, ToolCall) else "system"


TABLE = Table(
    "ai_agent_session_messages",
    "A row per block of a conversation, with its text.",
    (
        *identity_columns(Block),
        Column(
            "message_index",
            "BIGINT",
            "The turn's place in the session, from 0",
            lambda block: block.turn.index,
        ),
        Column(
            "block_index",
            "BIGINT",
            "The block's place in the turn, from 0",
            lambda block: block.index,
        ),
        Column(
            "role",
            "TEXT",
            "user (typed by a person), assistant, or system (tool output, injected context, tasks)",
            lambda block: block.turn.role,
        ),
        Column(
            "block_type",
            "TEXT",
            "text, thinking, tool_use or tool_result",
            lambda block: block.type,
        ),
        Column("tool_name", "TEXT", "On calls and their results", lambda block: label(block.tool)),
        Column(
            "timestamp",
            "BIGINT",
            "The turn's time, in Unix seconds",
            lambda block: seconds(block.turn.time),
        ),
        Column("model", "TEXT", "On assistant rows", lambda block: label(block.turn.model)),
        Column(
            "content",
            "TEXT",
            "The text, with secrets scrubbed; for tool_use, the arguments as JSON",
            lambda block: block.content.text,
            is_text=True,
        ),
        Column(
            "content_length",
            "BIGINT",
            "Its bytes, after scrubbing and before any cut",
            lambda block: block.content.length,
            is_text=True,
        ),
        Column(
            "truncated",
            "INTEGER",
            "1 if --max-content-bytes cut it",
            lambda block: int(block.content.is_truncated),
            is_text=True,
        ),
        path_column(Block),
    ),
    by_session(_rows),
    weight=1000,
    is_capped=True,
)
