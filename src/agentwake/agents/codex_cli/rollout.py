"""The events of one Codex rollout, in any of its three dialects: bare, legacy and paginated."""

import os
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from msgspec import Raw, Struct, field, json

from agentwake.agents.codex_cli import calls, rows, threads
from agentwake.agents.codex_cli.prompts import UserItems, looks_injected
from agentwake.agents.codex_cli.rows import Details, Item, Payload, Row, TokenUsage
from agentwake.agents.codex_cli.totals import Counts
from agentwake.agents.codex_cli.turns import Keys
from agentwake.agents.decoding import parsed, text_of, value_of
from agentwake.agents.homes import printable
from agentwake.agents.reading import Reading
from agentwake.agents.times import from_iso
from agentwake.model import (
    AnyEvent,
    Error,
    Message,
    Outcome,
    Response,
    Role,
    SessionFacts,
    ToolCall,
    ToolResult,
)

Events = Iterator[AnyEvent]
Handler = Callable[["Rollout", Payload], Events]


class State(Struct):
    has_meta: bool = False
    first_own_ordinal: int = 0
    model: str | None = None
    response_id: str | None = None
    keys: Keys = field(default_factory=Keys)
    counts: Counts = field(default_factory=Counts)
    user_items: UserItems = field(default_factory=UserItems)
    open_calls: dict[str, Outcome] = {}
    open_spawns: set[str] = set()


class Rollout:
    def __init__(self, reading: Reading) -> None:
        self.reading, self.content = reading, reading.content
        self.state = reading.resume(State)
        self.keys, self.user_items = self.state.keys, self.state.user_items
        self.row = Row()
        # The rest serves text alone, which is never read in parts.
        self.last_prompt = ""
        self.script: str | None = None
        self.has_unbilled_output = False
        self.billed_ahead: str | None = None
        if not reading.resumed:
            name = os.path.basename(printable(reading.source.path))
            reading.session = name.removesuffix(".zst").rpartition(".")[0]
            self.keys.enter_thread(reading.session)

    def events(self) -> Events:
        reading, state = self.reading, self.state
        for row in reading.lines(rows.ROW, rows.is_row):
            self.row, payload = row, row.payload
            if payload is None:
                payload = reading.again(rows.BARE_PAYLOAD)
                if row.type is None and self._details().record_type:
                    continue
                kind = row.type or ("session_meta" if payload.id else None)
                handler = self.ITEMS.get(kind) or self.ROWS.get(kind)
            elif row.type == "response_item":
                handler = self.ITEMS.get(kind := payload.type)
            elif row.type == "event_msg":
                handler = self.EVENTS.get(kind := payload.type)
            else:
                handler = self.ROWS.get(kind := row.type)
            # A sub-agent opens with a copy of its parent's rows, closed by an abort that never was.
            if row.ordinal is not None and row.ordinal < state.first_own_ordinal:
                continue
            if self.content:
                self._label(payload)
            if handler:
                yield from handler(self, payload)
            elif kind not in rows.BOOKKEEPING:
                name = row.type if kind == row.type else f"{row.type}/{kind}"
                yield reading.unknown(name, self._time())
        # The last item's event may be yet to come, so it is shown but not counted.
        if self.content:
            yield from self.user_items.release_as_context()

    def session_meta(self, payload: Payload) -> Events:
        reading, state, meta = self.reading, self.state, self._details()
        thread = meta.id or meta.session_id or reading.session
        self.keys.enter_thread(meta.forked_from_id or thread)
        # The first one names the file; later ones came with a copy of a parent.
        if state.has_meta:
            return
        state.has_meta = True
        state.first_own_ordinal = meta.subagent_history_start_ordinal or 0
        state.counts.may_be_inherited = bool(meta.history_base or meta.forked_from_id)
        facts = threads.thread_facts(meta, f"{thread}:start", self._time())
        reading.session, reading.thread = threads.place_of(meta, facts, thread)
        self._label(
            payload,
            kind="session_meta",
            originator=meta.originator,
            cli_version=meta.cli_version,
            source=meta.source,
            thread_id=meta.id,
        )
        yield facts
        if self.content:
            yield from threads.title_of(reading)

    def turn_context(self, payload: Payload) -> Events:
        self._enter_turn(payload.turn_id)
        self.state.model = payload.model or self.state.model
        self.billed_ahead = None
        context = self._details()
        self._label(
            payload,
            kind="turn_context",
            turn_id=payload.turn_id,
            approval_policy=context.approval_policy,
        )
        # The automatic reviewer's permissions are not the person's setting.
        approval = None if self.reading.thread else threads.approval_of(context)
        yield SessionFacts(
            self.keys.next("context"),
            self._time(),
            project_path=context.cwd,
            model=payload.model,
            approval=approval,
        )

    def compacted(self, payload: Payload) -> Events:
        self.billed_ahead = None
        self._label(payload, kind="compacted")
        summary = text_of(payload.message) if self.content else None
        yield SessionFacts(
            self.keys.next("compaction"), self._time(), "compaction", text=summary or None
        )

    def token_usage_record(self, payload: Payload) -> Events:
        state = self.state
        if payload.response_id and payload.response_id == state.response_id:
            return iter(())
        # Its `token_count` names no model, and the turn's is not always the one that answered.
        state.response_id, state.model = payload.response_id, payload.model or state.model
        state.counts.may_be_inherited = False
        self._enter_turn(payload.turn_id)
        self._label(payload, turn_id=payload.turn_id, response_id=payload.response_id)
        return self._response(payload.usage, "record", payload.response_id)

    def token_count(self, payload: Payload) -> Events:
        info, is_paginated = payload.info, self.row.ordinal is not None
        if info is None or self.state.counts.is_repeat(info, has_usage_records=is_paginated):
            return iter(())
        return self._response(info.last_token_usage, "count")

    def task_started(self, payload: Payload) -> Events:
        self._enter_turn(payload.turn_id)
        self._label(payload, kind=payload.type)
        yield SessionFacts(self.keys.next("start"), self._time(), "turn_start")

    def task_complete(self, payload: Payload) -> Events:
        yield from self._release_user_items()
        if self.content and isinstance(error := self._details().error, dict):
            self._label(payload, codex_error_info=error.get("codex_error_info"))
            yield Error(
                self.keys.next("error"), self._time(), "api_error", text_of(error.get("message"))
            )
        self._label(payload, kind=payload.type)
        yield SessionFacts(self.keys.next("end"), self._time(), "turn_end")

    def turn_aborted(self, payload: Payload) -> Events:
        yield from self._release_user_items()
        yield Error(self.keys.next("error"), self._time(), "aborted", self._details().reason)
        yield SessionFacts(self.keys.next("end"), self._time(), "turn_end")

    def error(self, payload: Payload) -> Events:
        severity = "error" if payload.type == "error" else "warning"
        self._label(payload, severity=severity, codex_error_info=self._details().codex_error_info)
        yield Error(
            self.keys.next("error"), self._time(), str(payload.type), text_of(payload.message)
        )

    def user_message(self, payload: Payload) -> Events:
        # Releases of 2025 send their injected context this way too, with another kind.
        if payload.kind in (None, "plain"):
            yield from self._prompt(text_of(payload.message), "event")

    def item_completed(self, payload: Payload) -> Events:
        item = payload.item or Item()
        if item.type == "UserMessage":
            self._enter_turn(payload.turn_id)
            yield from self._prompt(text_of(item.content), "item")
        elif item.type in ("CommandExecution", "FileChange", "McpToolCall"):
            yield from self._ran(item)
        elif item.type == "SubAgentActivity":
            if item.kind == "started" and item.agent_thread_id and item.id:
                call = self.keys.latest_call(item.id)
                yield threads.spawned(item.agent_thread_id, self.reading.thread, call)
        elif item.type not in rows.ECHOED_ITEMS:
            yield self.reading.unknown(f"item_completed/{item.type}", self._time())

    def patch_apply_end(self, payload: Payload) -> Events:
        return self._ran(calls.patched(payload.call_id, payload.status, self._details()))

    def mcp_tool_call_end(self, payload: Payload) -> Events:
        return self._ran(calls.mcp_called(payload.call_id, self._details()))

    def message(self, payload: Payload) -> Events:
        if payload.role == "assistant":
            yield from self._output(payload, payload.content)
        elif payload.role == "user" and (self.content or not self.user_items.has_events):
            yield from self._user_item(payload)
        elif self.content:
            yield self._injected(payload, text_of(payload.content))

    def reasoning(self, payload: Payload) -> Events:
        if self.content:
            self._label(payload, phase="reasoning")
        return self._output(payload, payload.summary, is_thinking=True)

    def agent_message(self, payload: Payload) -> Events:
        """From one agent to another. A sub-agent's task is in the block called encrypted."""
        if self.content and isinstance(blocks := value_of(payload.content), list):
            self._label(payload, recipient=self._details().recipient)
            texts = [b.get("encrypted_content", b) if isinstance(b, dict) else b for b in blocks]
            yield self._injected(payload, text_of(texts))

    def call(self, payload: Payload) -> Events:
        yield from self._release_user_items()
        call_id = payload.call_id or payload.id
        key = self.keys.next_call(call_id or "call")
        name = payload.name or str(payload.type).removesuffix("_call")
        call = ToolCall(key, self._time(), name, call_id=call_id, response=self._billed())
        arguments = payload.input if payload.type == "custom_tool_call" else payload.arguments
        calls.classify(call, arguments, payload.namespace)
        self.state.open_calls[key] = "ok"
        if call.action == "delegate":
            self.state.open_spawns.add(key)
        if self.content:
            if not payload.name and (action := self._details().action):
                arguments = Raw(json.encode(action))
            calls.add_arguments(call, arguments)
            self.script = key if name == calls.SCRIPT_TOOL else self.script
        yield call

    def call_output(self, payload: Payload) -> Events:
        key = self.keys.latest_call(payload.call_id or "")
        outcome = self.state.open_calls.pop(key, "ok")
        if outcome == "ok":
            outcome = calls.outcome_of(payload.output)
        if key in self.state.open_spawns:
            self.state.open_spawns.remove(key)
            answer = parsed(text_of(payload.output))
            if isinstance(answer, dict) and (child := text_of(answer.get("agent_id"))):
                yield threads.spawned(child, self.reading.thread, key)
        output = None
        if self.content:
            output = value_of(payload.output)
            output = text_of(output) if isinstance(output, list) else output
        yield ToolResult(key, self._time(), outcome, output)

    ROWS: ClassVar[dict[str | None, Handler]] = {
        "session_meta": session_meta,
        "turn_context": turn_context,
        "compacted": compacted,
        "token_usage_record": token_usage_record,
    }
    EVENTS: ClassVar[dict[str | None, Handler]] = {
        "token_count": token_count,
        "user_message": user_message,
        "item_completed": item_completed,
        "patch_apply_end": patch_apply_end,
        "mcp_tool_call_end": mcp_tool_call_end,
        "turn_aborted": turn_aborted,
        **dict.fromkeys(("task_started", "turn_started"), task_started),
        **dict.fromkeys(("task_complete", "turn_complete"), task_complete),
        **dict.fromkeys(("error", "warning", "guardian_warning"), error),
    }
    ITEMS: ClassVar[dict[str | None, Handler]] = {
        "message": message,
        "reasoning": reasoning,
        "agent_message": agent_message,
        **dict.fromkeys(("function_call", "custom_tool_call", "local_shell_call"), call),
        **dict.fromkeys(("web_search_call", "tool_search_call", "image_generation_call"), call),
        **dict.fromkeys(("function_call_output", "custom_tool_call_output"), call_output),
        "tool_search_output": call_output,
    }

    def _response(self, usage: TokenUsage | None, dialect: str, id: str | None = None) -> Events:
        """Only one of a response's two usage rows has its id, and a copy can lack either.

        So its key is made of what they share: the turn and the counts.
        """
        if usage is None or not (usage.input_tokens or usage.output_tokens):
            return
        yield from self._release_user_items()
        key = self.keys.next(f"{usage.input_tokens}+{usage.output_tokens}", dialect)
        # 0.50 writes the usage before the response's items, and later releases after them.
        if dialect == "count" and not self.has_unbilled_output and self.row.ordinal is None:
            self.billed_ahead = None if self.keys.has_turn else key
        self.has_unbilled_output = False
        yield Response(key, self._time(), self.state.model, usage.tokens(), response_id=id)

    def _billed(self) -> str | None:
        self.state.counts.may_be_inherited = False
        self.has_unbilled_output = self.billed_ahead is None
        return self.billed_ahead

    def _output(self, payload: Payload, blocks: Raw, *, is_thinking: bool = False) -> Events:
        yield from self._release_user_items()
        response = self._billed()
        if self.content and (text := text_of(blocks)):
            key = payload.id or self.keys.next("thinking" if is_thinking else "answer")
            yield Message(key, self._time(), "assistant", text, is_thinking, response)

    def _prompt(self, text: str, dialect: str) -> Events:
        self.state.counts.start_prompt()
        self.billed_ahead, self.last_prompt = None, "" if self.user_items.held else text
        yield from self.user_items.settle(text)
        # 0.50 sends an image as a turn of its own, with no text.
        if text:
            role: Role = "system" if self.reading.thread else "user"
            yield Message(self.keys.next_prompt(text, dialect), self._time(), role, text)

    def _user_item(self, payload: Payload) -> Events:
        text, is_bare = text_of(payload.content), self.row.payload is None
        # Some releases write a prompt's event before its item.
        if self.last_prompt and text.endswith(self.last_prompt):
            self.last_prompt = ""
            return
        is_context = looks_injected(text)
        if is_context and is_bare and "<cwd>" in text:
            path = text.partition("<cwd>")[2].partition("</cwd>")[0]
            yield SessionFacts(self.keys.next("context"), None, project_path=path)
        if not (is_context or self.user_items.has_events or self.reading.thread):
            item = Message(self.keys.next_prompt(text, "message"), self._time(), "user")
        else:
            item = self._injected(payload, "")
        if self.content:
            item.text, item.origin = text, self.reading.origin()
        if is_bare:
            yield item
        else:
            self.user_items.held.append(item)

    def _release_user_items(self) -> list[Message]:
        self.last_prompt = ""
        return self.user_items.release()

    def _injected(self, payload: Payload, text: str) -> Message:
        return Message(payload.id or self.keys.next("injected"), self._time(), "system", text)

    def _ran(self, item: Item) -> Events:
        """It echoes a direct call and says how that ended, or else it is a step of a script."""
        item_id, outcome = item.id or "", calls.item_outcome(item)
        key = self.keys.latest_call(item_id)
        if key in self.state.open_calls:
            self.state.open_calls[key] = outcome
        elif item.source == "user_shell" or item_id.startswith("exec-"):
            if self.content:
                script = None if item.source == "user_shell" else self.script
                yield calls.step_of(item, key, self._time(), script)
        elif outcome != "ok":
            yield ToolResult(key, None, outcome)

    def _enter_turn(self, turn_id: str | None) -> None:
        if self.keys.enter_turn(turn_id):
            self.state.open_calls = {}

    def _time(self) -> int | None:
        return from_iso(self.row.timestamp)

    def _details(self) -> Details:
        if self.row.payload is None:
            return self.reading.again(rows.BARE_DETAILS)
        return self.reading.again(rows.DETAILED_ROW).payload

    def _label(self, payload: Payload, **tags: Any) -> None:
        if self.content:
            row = self.row
            if row.type in ("response_item", "event_msg"):
                tags |= {f"{row.type}_type": payload.type, "status": payload.status}
            event_id = payload.id if payload.role else None
            self.reading.label(row.type, id=event_id, timestamp=row.timestamp, **tags)
