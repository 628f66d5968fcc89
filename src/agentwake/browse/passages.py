"""A session as the pieces of text that a person reads or searches."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

from agentwake.model import (
    MAIN_THREAD,
    AnyEvent,
    Error,
    Message,
    Outcome,
    SessionFacts,
    ToolCall,
    ToolResult,
    ToolStep,
)
from agentwake.privacy.secrets import scrub_value

Role = Literal["user", "assistant", "thinking", "tool", "result", "system", "compaction", "error"]


class Passage(Struct, gc=False):
    role: Role
    #: Text, or a tool's arguments or output. It is not scrubbed: show `text`.
    value: Any
    #: Its own, or else the latest one recorded before it.
    time: int | None = None
    thread: str = MAIN_THREAD
    inherited: bool = False
    tool: str | None = None
    #: The key that a call and its result share.
    call: str | None = None
    #: What a call comes down to, where the record can tell: its command, files or address.
    gist: str | None = None
    outcome: Outcome | None = None

    @property
    def text(self) -> str:
        return plain(scrub_value(self.value))


def passages(events: Iterable[AnyEvent]) -> Iterator[Passage]:
    tools: dict[str, str] = {}
    time = None
    for event in events:
        time = event.time or time
        # Without an origin it is the ledger's memory of an event, which has no text.
        for passage in _passages_of(event, tools) if event.origin else ():
            passage.time, passage.thread, passage.inherited = time, event.thread, event.inherited
            yield passage


def _passages_of(event: AnyEvent, tools: dict[str, str]) -> tuple[Passage, ...]:
    if type(event) is Message:
        return (Passage("thinking" if event.thinking else event.role, event.text),)
    if type(event) is ToolCall:
        tools[event.key] = event.name
        return (_call(event, event.name),)
    if type(event) is ToolResult:
        return (_result(event, tools.get(event.key)),)
    if type(event) is ToolStep:
        name = event.name or event.action
        has_result = event.outcome is not None or event.output is not None
        return (_call(event, name), _result(event, name))[: 1 + has_result]
    if type(event) is Error:
        return (Passage("error", event.message or event.type),)
    if type(event) is SessionFacts and event.kind == "compaction":
        return (Passage("compaction", event.text),)
    return ()


def _call(call: ToolCall | ToolStep, name: str) -> Passage:
    files = "\n".join(call.paths) if call.action in ("read", "write") else None
    gist = call.command or files or call.url
    return Passage("tool", call.arguments or gist, tool=name, call=call.key, gist=gist)


def _result(result: ToolResult | ToolStep, name: str | None) -> Passage:
    return Passage("result", result.output, tool=name, call=result.key, outcome=result.outcome)


def plain(value: Any) -> str:
    """A JSON value without JSON's quoting, as `name: value` lines."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n".join(map(plain, value))
    if not isinstance(value, dict):
        return "" if value is None else msgspec.json.encode(value).decode()
    if value.keys() == {"type", "text"}:
        return plain(value["text"])
    return "\n".join(f"{name}: {plain(item)}" for name, item in value.items())
