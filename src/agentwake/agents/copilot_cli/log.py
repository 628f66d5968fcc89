"""The events of one Copilot event log, which holds a session with its sub-agents and resumes."""

from collections.abc import Callable, Iterator
from typing import ClassVar

from msgspec import Raw, Struct, field

from agentwake.agents.copilot_cli import session_named_by
from agentwake.agents.copilot_cli.calls import action_of, outcome_of
from agentwake.agents.copilot_cli.rows import ROW, Failure, Result, Row, is_bookkeeping, is_row
from agentwake.agents.copilot_cli.shutdowns import Shutdowns
from agentwake.agents.decoding import parsed, text_of, value_of
from agentwake.agents.homes import printable
from agentwake.agents.keys import key_of
from agentwake.agents.reading import Reading
from agentwake.agents.times import from_iso
from agentwake.agents.tools import describe
from agentwake.model import (
    MAIN_THREAD,
    Action,
    AnyEvent,
    Error,
    Message,
    Response,
    SessionFacts,
    Tokens,
    ToolCall,
    ToolResult,
    ToolStep,
)

Events = Iterator[AnyEvent]

_REMEMBERED_RESPONSES = 500


class OpenCall(Struct, array_like=True):
    key: str
    thread: str
    response: str


class ThreadState(Struct):
    model: str | None = None
    #: The model call in progress. A usage record opens it before any of its messages.
    response: str | None = None
    api_call_id: str | None = None
    awaits_message: bool = False
    #: Responses whose model the log has yet to name.
    unnamed: list[str] = []

    def choose(self, model: str) -> None:
        self.model, self.unnamed = None if model == "auto" else model, []


class State(Struct):
    threads: dict[str, ThreadState] = {}
    calls: dict[str, OpenCall] = {}
    shutdowns: Shutdowns = field(default_factory=Shutdowns)
    #: The latest response had a usage record, so a shutdown can only repeat what is known.
    is_itemised: bool = False


class EventLog:
    def __init__(self, reading: Reading) -> None:
        self.reading, self.content = reading, reading.content
        self.state = reading.resume(State)
        if not reading.resumed:
            reading.session = printable(session_named_by(reading.source.path))

    def events(self) -> Events:
        reading = self.reading
        for row in reading.lines(ROW, is_row):
            data = row.data
            parent_call = (data.usage or data).parent_tool_call_id
            reading.thread = row.agent_id or parent_call or MAIN_THREAD
            reading.label(row.type, id=row.id, parent_id=row.parent_id, timestamp=row.timestamp)
            if handler := self.HANDLERS.get(row.type):
                key = key_of(row.id, reading.session) if row.id else reading.key(row.type)
                yield from handler(self, row, key, from_iso(row.timestamp))
            elif not is_bookkeeping(row.type):
                yield reading.unknown(row.type, from_iso(row.timestamp))

    def action_of(self, name: str, arguments: Raw) -> Action:
        return action_of(name, memoryview(arguments))

    def start(self, row: Row, key: str, time: int | None) -> Events:
        yield from self.context(row, key, time)
        yield from self.workspace(row)

    def workspace(self, start: Row) -> Events:
        if self.content or not start.data.context:
            from agentwake.agents.copilot_cli.workspace import workspace_facts

            yield from workspace_facts(self.reading)

    def resume(self, row: Row, key: str, time: int | None) -> Events:
        self.state.calls.clear()
        self.state.shutdowns.start_run()
        yield from self.context(row, key, time)

    def context(self, row: Row, key: str, time: int | None) -> Events:
        data = row.data
        place = data.context or data
        if chosen := data.selected_model or data.new_model:
            # What was answered before the change must not take the new model's name.
            yield from self._name_model(data.previous_model)
            self._thread().choose(chosen)
        yield SessionFacts(
            key,
            time,
            project_path=place.cwd,
            branch=place.branch,
            repository=place.repository,
            agent_version=data.copilot_version,
            model=self._thread().model,
        )

    def permissions(self, row: Row, key: str, time: int | None) -> Events:
        allows_all = row.data.allow_all_permissions or row.data.mode == "allow-all"
        yield SessionFacts(key, time, approval="bypass" if allows_all else "ask")

    def user_message(self, row: Row, key: str, time: int | None) -> Events:
        data = row.data
        text = text_of(data.content)
        is_typed = (
            not (self.reading.thread or data.is_autopilot_continuation)
            and (data.source or "user").partition("-")[0] in ("user", "command")
            # Before it had a flag, autopilot's nudge was a message with nothing in it.
            and (text or data.attachments)
        )
        if is_typed or text:
            yield Message(key, time, "user" if is_typed else "system", text)

    def turn_start(self, row: Row, key: str, time: int | None) -> Events:
        """A turn is one model call with its tools."""
        thread = self._thread()
        thread.response, thread.awaits_message = None, False
        return iter(())

    def usage_record(self, row: Row, key: str, time: int | None) -> Events:
        if usage := row.data.usage:
            thread = self._thread()
            thread.response, thread.api_call_id = key, usage.api_call_id
            thread.awaits_message = self.state.is_itemised = True
            yield usage.response(key, time, thread.model)

    def assistant_message(self, row: Row, key: str, time: int | None) -> Events:
        data, thread = row.data, self._thread()
        is_same_call = thread.awaits_message or data.chunk_index
        if data.api_call_id and thread.api_call_id:
            is_same_call = data.api_call_id == thread.api_call_id
        if not (is_same_call and thread.response):
            thread.response, thread.api_call_id = key, data.api_call_id
            self.state.is_itemised = False
            self.state.shutdowns.responses += 1
        thread.awaits_message, response = False, thread.response
        if self.content:
            if thinking := text_of(data.reasoning_text):
                yield Message(f"{key}:thinking", time, "assistant", thinking, True, response)
            if text := text_of(data.content):
                yield Message(key, time, "assistant", text, response=response)
        for index, request in enumerate(data.tool_requests or ()):
            call = self.state.calls.get(request.tool_call_id or key)
            # Each chunk of a response can name the same call.
            if not (call and data.chunk_index and call.response == response):
                call = OpenCall(f"{key}:{index}", self.reading.thread, response)
            self.state.calls[request.tool_call_id or ""] = call
            name, server = request.name, request.mcp_server_name
            yield self._call(call, time, name, request.arguments, server, request.tool_call_id)
        if not self.state.is_itemised:
            self.state.shutdowns.output += data.output_tokens or 0
            if not (model := data.model or thread.model):
                thread.unnamed = [*thread.unnamed[-_REMEMBERED_RESPONSES:], response]
            tokens = Tokens(output=data.output_tokens)
            yield Response(response, time, model, tokens, response_id=data.api_call_id)

    def reasoning(self, row: Row, key: str, time: int | None) -> Events:
        if self.content and (text := text_of(row.data.content)):
            yield Message(key, time, "assistant", text, True, self._thread().response)

    def tool_start(self, row: Row, key: str, time: int | None) -> Events:
        data = row.data
        name, server = data.tool_name, data.mcp_server_name
        if call := self.state.calls.get(data.tool_call_id or ""):
            # Some releases name the server only here.
            if server:
                self.reading.thread = call.thread
                yield self._call(call, time, name, data.arguments, server, data.tool_call_id)
        elif self.content:
            # No model asked for it: a `!` command, or a call whose message is lost.
            action = "mcp" if server else self.action_of(name or "", data.arguments)
            step = ToolStep(key, time, action, name=name, mcp_server=server)
            yield describe(step, parsed(value_of(data.arguments)))

    def permission(self, row: Row, key: str, time: int | None) -> Events:
        """A call that is refused with Escape never gets a completion."""
        result, call = row.data.result, self.state.calls.get(row.data.tool_call_id or "")
        if call and result and result.kind.startswith(("denied", "cancelled")):
            self.reading.thread = call.thread
            yield ToolResult(call.key, time, "denied", result.feedback or result.kind)

    def tool_complete(self, row: Row, key: str, time: int | None) -> Events:
        data, output = row.data, None
        if self.content:
            error = data.error.message if isinstance(data.error, Failure) else data.error
            output = value_of((data.result or Result()).content) or error
        if call := self.state.calls.pop(data.tool_call_id or "", None):
            self.reading.thread = call.thread
            yield ToolResult(call.key, time, outcome_of(data), output)
            yield from self._name_model(data.model)
        elif text := text_of(output):
            yield Message(key, time, "system", text)

    def subagent_started(self, row: Row, key: str, time: int | None) -> Events:
        data = row.data
        call = self.state.calls.get(data.tool_call_id or "")
        self.reading.thread = row.agent_id or data.tool_call_id or key
        self._thread().model = data.model
        yield SessionFacts(
            key,
            time,
            "subagent",
            parent_thread=call.thread if call else None,
            started_by=call.key if call else None,
            subagent=data.agent_name,
        )

    def subagent_ended(self, row: Row, key: str, time: int | None) -> Events:
        self.reading.thread = row.agent_id or row.data.tool_call_id or key
        yield from self._name_model(row.data.model)

    def compaction(self, row: Row, key: str, time: int | None) -> Events:
        """Its model call has no usage record, and no part in a shutdown's figures."""
        data = row.data
        if usage := data.compaction_tokens_used:
            response = usage.response(key, time, self._thread().model)
            self.state.shutdowns.add_compaction(response.model or "", response.tokens)
            yield response
        if data.success is not False:
            summary = text_of(data.summary_content) if self.content else None
            yield SessionFacts(key, time, "compaction", text=summary or None)

    def abort(self, row: Row, key: str, time: int | None) -> Events:
        yield Error(key, time, "aborted")

    def error(self, row: Row, key: str, time: int | None) -> Events:
        yield Error(key, time, "api_error", text_of(row.data.message) or None)

    def shutdown(self, row: Row, key: str, time: int | None) -> Events:
        yield from self._name_model(row.data.current_model)
        yield SessionFacts(key, time, "bookkeeping")
        if row.data.model_metrics and not self.state.is_itemised:
            yield from self.state.shutdowns.totals(key, time, row.data.model_metrics)

    HANDLERS: ClassVar[dict[str, Callable[["EventLog", Row, str, int | None], Events]]] = {
        "session.start": start,
        "session.resume": resume,
        "session.context_changed": context,
        "session.model_change": context,
        "session.permissions_changed": permissions,
        "user.message": user_message,
        "assistant.turn_start": turn_start,
        "session.usage_record": usage_record,
        "assistant.message": assistant_message,
        "assistant.reasoning": reasoning,
        "tool.execution_start": tool_start,
        "tool.user_requested": tool_start,
        "permission.completed": permission,
        "tool.execution_complete": tool_complete,
        "subagent.started": subagent_started,
        "subagent.completed": subagent_ended,
        "subagent.failed": subagent_ended,
        "session.compaction_complete": compaction,
        "abort": abort,
        "session.error": error,
        "session.shutdown": shutdown,
    }

    def _thread(self) -> ThreadState:
        return self.state.threads.setdefault(self.reading.thread, ThreadState())

    def _call(
        self,
        opened: OpenCall,
        time: int | None,
        name: str | None,
        arguments: Raw,
        server: str | None,
        call_id: str | None,
    ) -> ToolCall:
        name = name or "unknown"
        action = self.action_of(name, arguments)
        if server and action == "other":
            action = "mcp"
        call = ToolCall(opened.key, time, name, action, mcp_server=server, call_id=call_id)
        call.response = opened.response
        return describe(call, parsed(value_of(arguments))) if self.content else call

    def _name_model(self, model: str | None) -> Events:
        """Older messages name no model, and a session on the default one has chosen none."""
        thread = self._thread()
        if model and model != "auto" and thread.unnamed:
            yield from (Response(key, None, model) for key in thread.unnamed)
            thread.choose(model)
