"""A session's events as chat messages, each call with its result."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from agentwake.adr.cutting import cut_tool
from agentwake.adr.dialects import Dialect
from agentwake.adr.schemas.agent_event_schema import ChatMessage, ToolUsage
from agentwake.agents.decoding import text_of
from agentwake.browse.titles import TitleWatch
from agentwake.history.transcript import Transcript
from agentwake.model import MAIN_THREAD, Message, SessionFacts, ToolCall, ToolResult
from agentwake.privacy.secrets import scrub, scrub_value

_RESULT_LIMIT = 1000
# Messages wait for their calls' results, but not without end.
_MAX_WAITING = 5000
_MAX_LISTED_SUBAGENTS = 100


@dataclass
class _Draft:
    role: str
    thread: str
    id: str
    #: Events that share it belong to one message.
    place: object
    texts: list[str] = field(default_factory=list)
    tools: list[ToolUsage] = field(default_factory=list)
    awaited: int = 0


class Chat:
    """Iterate it once. `context` is complete after that."""

    def __init__(self, transcript: Transcript, dialect: Dialect) -> None:
        self._transcript, self._dialect = transcript, dialect
        self._answered = {e.key for e in transcript.entries if e.kind == "call" and e.outcome}
        self._drafts: deque[_Draft] = deque()
        self._open: dict[str, tuple[_Draft, int]] = {}
        self._title = TitleWatch()
        self._approval: str | None = None
        self._count = 0

    def __iter__(self) -> Iterator[tuple[ChatMessage, bool]]:
        """Each message, and whether something in it was cut."""
        drafts = self._drafts
        for event in self._title.over(self._transcript.events()):
            if type(event) is SessionFacts and event.thread == MAIN_THREAD:
                self._approval = event.approval or self._approval
            elif event.inherited:
                continue
            elif type(event) is Message and event.role != "system":
                self._message(event)
            elif type(event) is ToolCall:
                self._call(event)
            elif type(event) is ToolResult and event.key in self._open:
                self._result(event)
            while len(drafts) > 1 and (not drafts[0].awaited or len(drafts) > _MAX_WAITING):
                yield self._finished(drafts.popleft())
        yield from map(self._finished, drafts)

    @property
    def context(self) -> dict[str, Any]:
        session, threads = self._transcript.session, self._transcript.threads.values()
        context = {
            "agent": session.agent,
            "agent_version": session.agent_version,
            "title": self._title.title,
            "project": session.project,
            "git_branch": session.branch,
            "repository": session.repository,
            "approval_mode": self._approval,
            "forked_from": session.forked_from and self._dialect.session_id(session.forked_from),
            "subagents": [
                {"id": thread.id, "type": thread.subagent}
                for thread in list(threads)[:_MAX_LISTED_SUBAGENTS]
            ],
            "totals": msgspec.structs.asdict(session.totals),
        }
        return {key: scrub_value(value) for key, value in context.items() if value}

    def _message(self, message: Message) -> None:
        if message.thinking and not self._dialect.is_numbered:
            return
        text = f"[Reasoning]\n{message.text}" if message.thinking else message.text
        self._draft(message, message.role).texts.append(scrub(text))

    def _call(self, call: ToolCall) -> None:
        arguments = scrub_value(call.arguments)
        if not isinstance(arguments, dict):
            arguments = {} if arguments is None else {"raw": arguments}
        server = call.mcp_server and scrub(call.mcp_server)
        draft = self._draft(call, "assistant")
        if call.key in self._answered:
            self._open[call.key] = draft, len(draft.tools)
            draft.awaited += 1
        kind = self._dialect.type_of(call)
        draft.tools.append(ToolUsage(scrub(call.name), kind, server, arguments, status="pending"))

    def _result(self, result: ToolResult) -> None:
        draft, index = self._open.pop(result.key)
        output = scrub_value(result.output)
        text = None if output is None else text_of(output)
        if output and not text:
            text = msgspec.json.encode(output).decode()
        is_ok = result.outcome == "ok"
        draft.tools[index] = replace(
            draft.tools[index],
            result=text,
            status="success" if is_ok else "error",
            error=None if is_ok else f"{result.outcome}: {(text or '')[:200]}".removesuffix(": "),
        )
        draft.awaited -= 1

    def _draft(self, event: Message | ToolCall, role: str) -> _Draft:
        origin, last = event.origin, self._drafts[-1] if self._drafts else None
        if role == "user":
            place: object = event.key
        elif self._dialect.filler and origin:
            place = origin.path, origin.line
        else:
            place = event.response
        is_same = last and (last.role, last.thread, last.place) == (role, event.thread, place)
        # Text after a call starts a new message, so that the order stays.
        takes_text = last and not (last.tools or self._dialect.is_numbered)
        if last and is_same and (type(event) is ToolCall or takes_text):
            return last
        name = (self._dialect.filler and origin and origin.id) or event.key
        self._drafts.append(_Draft(role, event.thread, name, place))
        return self._drafts[-1]

    def _finished(self, draft: _Draft) -> tuple[ChatMessage, bool]:
        tools = draft.tools
        if self._dialect.cuts_results:
            tools = [cut_tool(tool, _RESULT_LIMIT) for tool in tools]
        name = draft.id
        if self._dialect.is_numbered:
            name = f"{self._transcript.session.id}_msg_{self._count}"
        self._count += 1
        content = "\n\n".join(filter(None, draft.texts)) or (self._dialect.filler if tools else "")
        name = f"{draft.thread}/{name}" if draft.thread else name
        is_cut = tools != draft.tools or draft.awaited > 0
        return ChatMessage(draft.role, content, tools, name), is_cut
