"""The events of one Claude Code transcript."""

import re
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from msgspec import Struct, field

from agentwake.agents.claude_code import calls, threads
from agentwake.agents.claude_code.prompts import INTERRUPTION, split_prompt, tagged
from agentwake.agents.claude_code.rows import (
    BOOKKEEPING,
    DETAILS,
    FINISH_REASONS,
    ROW,
    ApiMessage,
    Block,
    Row,
    is_row,
)
from agentwake.agents.decoding import text_of, value_of
from agentwake.agents.keys import is_random
from agentwake.agents.reading import Reading
from agentwake.agents.times import from_iso
from agentwake.agents.tools import describe, mcp_server_of
from agentwake.model import (
    MAIN_THREAD,
    AnyEvent,
    Approval,
    Error,
    FactKind,
    Message,
    Response,
    RunningTotal,
    SessionFacts,
    Tokens,
    ToolCall,
    ToolResult,
    ToolStep,
    Usage,
)

Events = Iterator[AnyEvent]

APPROVALS: dict[str | None, Approval] = {
    "default": "ask",
    "dontAsk": "ask",
    "acceptEdits": "auto_edit",
    "auto": "auto",
    "plan": "plan",
    "bypassPermissions": "bypass",
}
SYSTEM_FACTS: dict[str | None, FactKind] = {
    "compact_boundary": "compaction",
    "turn_duration": "turn_end",
}
INJECTED_ATTACHMENTS = ("file", "edited_text_file", "nested_memory", "hook_success")

_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")


class State(Struct):
    #: The latest, which is not always the last row's.
    timestamp: str = ""
    side_call_model: str | None = None
    #: Open calls by id, where the id alone cannot be their key.
    call_keys: dict[str, str] = {}
    subagents: threads.Subagents = field(default_factory=threads.Subagents)


class Transcript:
    """Reads one file. `session` overrides the one that its path or rows name."""

    def __init__(self, reading: Reading, session: str | None = None) -> None:
        self.reading, self.content = reading, reading.content
        self.state = reading.resume(State)
        self.request_times: dict[str | None, int | None] = {}
        self.summaries: dict[str | None, str | None] = {}
        self.ancestor: str | None = None
        self.current_title: str | None = None
        self.is_renamed = False
        owner, self.thread = threads.names_in(reading.source.path)
        # A fork's first row can keep the original's session id, so the file's name comes first.
        self.session = session or (owner if _UUID.fullmatch(owner) else None)
        if not reading.resumed:
            reading.session = self.session or threads.first_session_id(reading) or owner
            reading.thread = self.thread

    def events(self) -> Events:
        reading, state, handlers = self.reading, self.state, self.HANDLERS
        context = None
        if self.thread:
            yield from threads.own_start(reading)
        for row in reading.lines(ROW, is_row):
            handler = handlers.get(row.type)
            if handler is None:
                if row.type not in BOOKKEEPING:
                    self._label(row)
                    yield reading.unknown(row.type, from_iso(row.timestamp))
                elif row.timestamp and not state.timestamp:
                    # A session begins when its first prompt is queued, before that is written.
                    state.timestamp = row.timestamp
                    self._label(row)
                    yield SessionFacts(self._row_key(row), from_iso(row.timestamp), "bookkeeping")
                continue
            if self.content:
                self._label(row)
            if row.timestamp and row.timestamp > state.timestamp:
                state.timestamp = row.timestamp
            if row.session_id and not self.session:
                reading.session = row.session_id
            if not self.thread:
                reading.thread = self._inline_thread(row) if row.is_sidechain else MAIN_THREAD
            if row.cwd and (row.permission_mode or context != (row.git_branch, row.version)):
                context = row.git_branch, row.version
                yield self._context(row)
            yield from handler(self, row)
            if self.summaries and not self.is_renamed:
                yield from self._titled(self.summaries.get(row.uuid))

    def user(self, row: Row) -> Events:
        content = row.message and row.message.content
        if not isinstance(content, list):
            yield from self._user_text(row, content or "")
            return
        results = [block for block in content if block.type == "tool_result"]
        for block in results:
            yield from self._result(row, block)
        if len(results) < len(content):
            text = "\n".join(text_of(block.text) for block in content if block.type == "text")
            has_image = any(block.type in ("image", "document") for block in content)
            yield from self._user_text(row, text, has_image=has_image, is_typed=not results)

    def assistant(self, row: Row) -> Events:
        message, time = row.message or ApiMessage(), from_iso(row.timestamp)
        key = message.id or row.request_id or self._row_key(row)
        if message.model == "<synthetic>":
            yield from self._written_locally(row, message)
            return
        if row.request_session_id and row.request_session_id != self.reading.session:
            yield from self._forked_from(row.request_session_id)
        blocks = message.content or []
        if isinstance(blocks, str):
            yield Message(self._row_key(row), time, "assistant", blocks, response=key)
            blocks = []
        for index, block in enumerate(blocks):
            if block.type.endswith("tool_use"):
                yield self._call(block, time, key)
            elif block.tool_use_id:
                yield from self._result(row, block)
            elif self.content and (text := text_of(block.text) or text_of(block.thinking)):
                is_thinking = block.type == "thinking"
                block_key = f"{self._row_key(row)}:{index}"
                yield Message(block_key, time, "assistant", text, is_thinking, key)
        # Each block has a row of its own that repeats the usage, at first with a placeholder.
        usage = message.usage
        yield Response(
            key,
            time,
            message.model,
            usage.tokens() if usage else Tokens(),
            None,
            FINISH_REASONS.get(message.stop_reason),
            self.request_times.get(row.request_ref),
            message.id,
        )
        if usage and usage.iterations:
            for index, part in enumerate(usage.iterations):
                if part.type == "advisor_message":
                    yield Usage(f"{key}:advisor:{index}", time, part.model, part.tokens())

    def system(self, row: Row) -> Events:
        key, time = self._row_key(row), from_iso(row.timestamp)
        kind = SYSTEM_FACTS.get(row.subtype, "bookkeeping")
        if not self.content:
            yield SessionFacts(key, time, kind)
            return
        details = self.reading.again(DETAILS)
        self._label(row, kind="system", subtype=row.subtype, level=details.level)
        text = text_of(details.content) or None
        if details.level == "error" or row.subtype == "api_error":
            error = value_of(details.error)
            cause = error.get("message") if isinstance(error, dict) else error
            yield Error(key, time, row.subtype or "agent_error", text or text_of(cause) or None)
        else:
            yield SessionFacts(key, time, kind, text=text)

    def attachment(self, row: Row) -> Events:
        details = self.reading.again(DETAILS)
        attachment, key, time = details.attachment, self._row_key(row), from_iso(row.timestamp)
        if attachment is None:
            return
        if attachment.type == "queued_command":
            yield from self._user_text(
                row, text_of(attachment.prompt), is_typed=attachment.is_typed
            )
        elif attachment.sent:
            self.state.side_call_model = attachment.sent.model
        elif usage := attachment.came and attachment.came.usage:
            if usage.input_tokens or usage.output_tokens:
                yield Response(key, time, self.state.side_call_model, usage.tokens())
        elif (
            self.content
            and attachment.type in INJECTED_ATTACHMENTS
            and (text := text_of(details.rendered) or text_of(attachment.content))
        ):
            yield Message(key, time, "system", text)

    def cost_state(self, row: Row) -> Events:
        """It alone holds the usage of title calls. `--fork-session` carries it on."""
        details, time = self.reading.again(DETAILS), from_iso(self.state.timestamp)
        series = str(details.start_time or "")
        for name, usage in details.model_usage.items():
            model, tokens = name.partition("[")[0], usage.tokens()
            cost = None if details.has_unknown_model_cost else usage.cost
            key = f"{self.reading.session}:total:{series}:{time}:{name}"
            yield RunningTotal(key, time, model, tokens, cost, series)

    def api_request(self, row: Row) -> Events:
        if self.content:
            self.request_times[self.reading.again(DETAILS).id] = from_iso(row.timestamp)
        return iter(())

    def title(self, row: Row) -> Events:
        if not self.content:
            return
        details = self.reading.again(DETAILS)
        # A title that the person chose outranks the ones written for them.
        if details.custom_title or not self.is_renamed:
            self.is_renamed = bool(details.custom_title)
            yield from self._titled(details.custom_title or details.ai_title)

    def summary(self, row: Row) -> Events:
        """An older title, for whichever file holds the row that it names."""
        if self.content:
            details = self.reading.again(DETAILS)
            self._label(row, kind="summary", leaf_uuid=details.leaf_uuid)
            self.summaries[details.leaf_uuid or ""] = details.summary
            yield SessionFacts(self._row_key(row), None, "bookkeeping", text=details.summary)

    def file_history(self, row: Row) -> Events:
        if self.content:
            self._label(row, kind="file_history_snapshot")
            yield SessionFacts(self._row_key(row), None, "bookkeeping")

    HANDLERS: ClassVar[dict[str | None, Callable[["Transcript", Row], Events]]] = {
        "user": user,
        "assistant": assistant,
        "system": system,
        "attachment": attachment,
        "cost-state": cost_state,
        "api-request": api_request,
        "custom-title": title,
        "ai-title": title,
        "summary": summary,
        "file-history-snapshot": file_history,
    }

    def _user_text(
        self, row: Row, text: str, *, has_image: bool = False, is_typed: bool = True
    ) -> Events:
        key, time, thread = self._row_key(row), from_iso(row.timestamp), self.reading.thread
        details = self.reading.again(DETAILS)
        if details.forked_from:
            yield from self._forked_from(details.forked_from.session_id)
        if thread == row.uuid:
            yield from self.state.subagents.inline_start(thread, text)
        is_typed = is_typed and not (thread or details.is_injected)
        context, prompt = split_prompt(text) if is_typed else (text, "")
        if context.startswith("<bash-input>"):
            yield ToolStep(key, time, "shell", command=tagged(context, "bash-input"))
        elif context.startswith(INTERRUPTION):
            yield Error(key, time, "aborted", context)
        elif context:
            yield Message(f"{key}:context", time, "system", context)
        if prompt or (is_typed and has_image and not context):
            yield Message(key, time, "user", prompt)

    def _written_locally(self, row: Row, message: ApiMessage) -> Events:
        blocks = message.content or ""
        text = blocks if isinstance(blocks, str) else "".join(text_of(b.text) for b in blocks)
        key, time = self._row_key(row), from_iso(row.timestamp)
        if self.reading.again(DETAILS).is_api_error_message or text.startswith("API Error"):
            yield Error(key, time, "api_error", text)
        else:
            yield SessionFacts(key, time, "bookkeeping", text=text)

    def _call(self, block: Block, time: int | None, response: str) -> ToolCall:
        name, key = block.name or "unknown", block.id or ""
        if not is_random(key):
            self.state.call_keys[key] = key = f"{response}:{key or self.reading.line}"
        server = mcp_server_of(name)
        action = calls.ACTIONS.get(name) or ("mcp" if server else "other")
        call = ToolCall(key, time, name, action, None, None, (), None, server, block.id, response)
        if self.content or action == "delegate":
            describe(call, value_of(block.input))
        if action == "delegate" and isinstance(call.arguments, dict):
            self.state.subagents.delegate(key, call.arguments)
        return call

    def _result(self, row: Row, block: Block) -> Events:
        call_id = block.tool_use_id or ""
        key = self.state.call_keys.pop(call_id, call_id) or self._row_key(row)
        if key in self.state.subagents.delegations:
            yield from self.state.subagents.named_in_result(key, self.reading)
        outcome = calls.failure_of(block, self.reading.again(DETAILS)) if block.is_error else "ok"
        output = None
        if self.content:
            self._label(row, is_error=bool(block.is_error))
            output = calls.output_of(block)
        yield ToolResult(key, from_iso(row.timestamp), outcome, output)

    def _context(self, row: Row) -> SessionFacts:
        return SessionFacts(
            f"{self._row_key(row)}:context",
            from_iso(row.timestamp),
            project_path=row.cwd,
            branch=row.git_branch or None,
            agent_version=row.version,
            approval=APPROVALS.get(row.permission_mode),
        )

    def _titled(self, title: str | None) -> Events:
        if title and title != self.current_title:
            self.current_title = title
            yield SessionFacts(self.reading.key("title"), None, "title", text=title)

    def _forked_from(self, session: str | None) -> Events:
        if session != self.ancestor:
            self.ancestor = session
            yield SessionFacts(self.reading.key("fork"), None, forked_from=session)

    def _inline_thread(self, row: Row) -> str:
        return row.agent_id or self.state.subagents.inline_thread(
            self._row_key(row), row.parent_uuid
        )

    def _row_key(self, row: Row) -> str:
        return row.uuid or self.reading.key(row.type or "row")

    def _label(self, row: Row, **tags: Any) -> None:
        message = row.message
        self.reading.label(
            row.type,
            id=row.uuid,
            parent_id=row.parent_uuid,
            timestamp=row.timestamp,
            gitBranch=row.git_branch,
            version=row.version,
            isSidechain=row.is_sidechain,
            userType=row.user_type,
            stop_reason=message and message.stop_reason,
            service_tier=message and message.usage and message.usage.service_tier,
            **tags,
        )
