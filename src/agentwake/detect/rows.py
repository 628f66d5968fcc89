"""A session's events as rows of neutral fields."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from agentwake.detect.evidence import evidence_of
from agentwake.detect.exposure import Exposure, values_in
from agentwake.detect.fields import Kind, Row
from agentwake.detect.instructions import Instructions
from agentwake.detect.intent import Intent
from agentwake.detect.tracing import paths, programs, tools
from agentwake.detect.tracing.tracer import Tracer
from agentwake.model import (
    AnyEvent,
    Approval,
    Message,
    Outcome,
    Session,
    SessionFacts,
    ToolCall,
    ToolResult,
    ToolStep,
)

# Behind a call that never got its result, later rows would pile up with their outputs.
_MAX_WAITING = 2000
_MESSAGE_KINDS: dict[str, Kind] = {"user": "prompt", "assistant": "reply", "system": "context"}


class SessionRows:
    def __init__(self, session: Session) -> None:
        #: The keys of events that only the ledger remembers.
        self.lost: set[str] = set()
        self._session = session
        self._intent = Intent()
        self._instructions = Instructions(self._intent)
        self._exposure = Exposure()
        self._tracer = Tracer(session.project_path)
        self._time: int | None = None
        self._approval: Approval | None = None
        self._approvals: set[Approval] = set()
        #: The rows of calls that have no result yet, by key.
        self._open: dict[str, list[Row]] = {}

    def of(self, events: Iterable[AnyEvent]) -> Iterator[Row]:
        """In the order of the events. A call's rows wait for its outcome."""
        waiting: deque[Row] = deque()
        for event in events:
            self._time = event.time or self._time
            if event.origin is None:
                self.lost.add(event.key)
            waiting += self._rows(event)
            while waiting and (waiting[0].key not in self._open or len(waiting) > _MAX_WAITING):
                yield waiting.popleft()
        yield from waiting

    def evidence(self, rows: list[Row]) -> str:
        return evidence_of(rows, sorted(self._tracer.secrets, key=len, reverse=True))

    def _rows(self, event: AnyEvent) -> list[Row]:
        match event:
            case ToolCall():
                self._open[event.key] = rows = self._call(event, self._row("call", event))
                return rows
            case ToolResult():
                return self._result(
                    event, self._open.pop(event.key, []), event.outcome, event.output
                )
            case ToolStep():
                return self._step(event)
            case Message() if event.text and not event.thinking:
                return [self._message(event)]
            case SessionFacts():
                return self._facts(event)
        return []

    def _row(self, kind: Kind, event: AnyEvent) -> Row:
        session = self._session
        return Row(
            kind=kind,
            key=event.key,
            time=self._time,
            inherited=event.inherited,
            session_id=session.id,
            agent=session.agent,
            user=session.user,
            project=session.project,
            subagent=bool(event.thread),
            approval=self._approval,
        )

    def _facts(self, facts: SessionFacts) -> list[Row]:
        self._tracer.branch = facts.branch or self._tracer.branch
        self._approval = facts.approval or self._approval
        if not facts.approval or facts.approval in self._approvals:
            return []
        self._approvals.add(facts.approval)
        return [replace(self._row("mode", facts), shown=f"approval mode: {facts.approval}")]

    def _message(self, message: Message) -> Row:
        row = self._row(_MESSAGE_KINDS[message.role], message)
        if row.kind == "prompt" and message.thread:  # a sub-agent's task, written by a model
            row.kind = "context"
        row.text = row.shown = message.text
        if row.kind == "prompt":
            self._intent.prompted(message.text)
        elif row.kind == "reply":
            self._intent.replied(message.text)
        self._exposure.note(row, message.text)
        return row

    def _call(self, call: tools.Call, base: Row) -> list[Row]:
        base.action, base.tool, base.mcp_server = call.action, tools.name_of(call), call.mcp_server
        if call.arguments is not None:
            base.arguments = json.dumps(call.arguments, ensure_ascii=False, default=str)
        base.text = script = tools.script_in(call)
        strings = "\n".join(tools.strings_in(call.arguments))
        base.shown = script or ""
        base.persistence = "memory" if tools.saves_memory(call) else None
        if query := tools.query_in(call):
            base.query = query
            base.environment = programs.environment_named(f"{call.mcp_server} {strings}")
        rows = self._tracer.script(base, script, tools.folder_of(call)) if script else []
        if effects := tools.effects_of(call):
            direct = self._tracer.effects(base, effects)
            for row in direct:
                if row.path:
                    row.shown = f"{row.access} {row.path}" + (f": {row.text}" if row.text else "")
                elif row.url and call.action == "fetch":
                    row.shown = f"fetch {row.url}"
            rows += direct
        rows = rows or [replace(base, text=script or strings)]
        for row in rows:
            row.asked = self._intent.asks_for(row)
            self._instructions.judge(row)
        self._exposure.note(rows[0], script or strings)
        return rows

    def _step(self, step: ToolStep) -> list[Row]:
        """What a script really ran counts as its call's, unless it was read off the script."""
        of_call = self._open.get(step.call or "", [])
        known = [row for row in of_call if step.command and step.command in row.shown]
        if known:
            return self._result(step, known, step.outcome, step.output)
        base = self._row("call" if step.call else "user_command", step)
        base.key = step.call or step.key
        rows = self._call(step, base)
        return rows + self._result(step, rows, step.outcome, step.output)

    def _result(
        self, event: AnyEvent, calls: list[Row], outcome: Outcome | None, output: Any
    ) -> list[Row]:
        text = output if isinstance(output, str) else "\n".join(tools.strings_in(output))
        for call in calls:
            call.outcome = call.outcome or outcome
            if call.program == "git" and "push" in (call.args or ""):
                call.branch = programs.branch_forced(text) or call.branch
        if not text:
            return []
        row = self._row("output", event)
        row.text, row.outcome = text, outcome
        read = [call for call in calls if call.access == "read" or call.credential]
        if source := next((call for call in read if call.credential), None) or next(
            iter(read or calls), None
        ):
            row.key, row.shown, row.tool = source.key, source.shown, source.tool
            row.action, row.mcp_server = source.action, source.mcp_server
            row.arguments = None if source.shown else source.arguments
            row.path, row.sample, row.credential = source.path, source.sample, source.credential
        if row.credential:
            self._tracer.secrets |= values_in(text)
        self._exposure.note(row, text)
        self._instructions.read(row, is_trusted=any(map(self._is_guidance, read)))
        return [row]

    def _is_guidance(self, read: Row) -> bool:
        kind = paths.persistence_of(read.path or "", self._tracer.project)
        return kind == "memory" and read.place in ("project", "home") and not read.created
