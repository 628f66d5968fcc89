"""`agent_tasks`: a protobuf task for the conversation, and one for each sub-agent."""

from collections.abc import Iterator
from contextlib import suppress

import apsw

from agentwake.agents.databases import tables
from agentwake.agents.keys import key_of
from agentwake.agents.protobuf import Fields
from agentwake.agents.reading import Reading
from agentwake.agents.times import from_millis
from agentwake.agents.warp.calls import CALL_ID, CONTEXT, call_of, result_of
from agentwake.model import AnyEvent, Message, Response, SessionFacts, ToolResult

Events = Iterator[AnyEvent]

TITLE, DEPENDENCIES, MESSAGES = 2, 3, 5
MESSAGE_ID, MESSAGE_TASK, REQUEST, TIME = 1, 11, 13, 14
PROMPT, REPLY, CALL, RESULT, OWN_QUERY, REASONING, SUMMARY, MODEL = 2, 3, 4, 5, 9, 15, 16, 25
KINDS = {
    PROMPT: "prompt",
    REPLY: "reply",
    CALL: "tool_call",
    RESULT: "tool_result",
    OWN_QUERY: "system_query",
    REASONING: "reasoning",
    SUMMARY: "summary",
    19: "web_search",
    20: "web_fetch",
    23: "skill",
    MODEL: "model_used",
}


def load(reading: Reading, connection: apsw.Connection, conversation: str) -> Events:
    if "agent_tasks" not in tables(connection):
        return iter(())
    query = """SELECT task_id, CAST(task AS BLOB) FROM agent_tasks
               WHERE conversation_id = ? ORDER BY rowid"""
    rows = connection.execute(query, (conversation,))
    return _events(reading, {id: Fields(task or b"", lenient=True) for id, task in rows})


def _events(reading: Reading, tasks: dict[str, Fields]) -> Events:
    """A sub-agent's task is read where it is called; any that is left over comes last."""
    parents = {
        id: Fields(task.blob(DEPENDENCIES), lenient=True).text(1) for id, task in tasks.items()
    }
    threads = {id: id if parent else reading.thread for id, parent in parents.items()}
    for id in sorted(tasks, key=lambda id: bool(parents[id])):
        if task := tasks.pop(id, None):
            if parents[id]:
                yield _started(id, threads.get(parents[id]), None)
            yield from Task(reading, task, threads[id], tasks).events()


def _started(thread: str, parent: str | None, call: str | None) -> SessionFacts:
    key = f"{thread}:start"
    return SessionFacts(key, None, "subagent", thread=thread, parent_thread=parent, started_by=call)


class Task:
    def __init__(self, reading: Reading, task: Fields, thread: str, unread: dict[str, Fields]):
        self.reading, self.task, self.thread, self.unread = reading, task, thread, unread
        self.results: dict[str, Fields] = {}
        self.call_keys: dict[str, str] = {}
        self.request_keys: dict[str, str] = {}
        self.models: dict[str, str] = {}
        self.response: Response | None = None
        self.children: list[tuple[str, str]] = []
        self.place: tuple[str, str] | None = None

    def events(self) -> Events:
        reading = self.reading
        messages = [Fields(data, lenient=True) for data in self.task.blobs(MESSAGES)]
        for message in messages:
            with suppress(ValueError):
                if RESULT in message:
                    self.results[message.text(RESULT, CALL_ID)] = message.inner(RESULT)
                elif MODEL in message:
                    self.models[message.text(REQUEST)] = message.text(MODEL, 1)
        reading.thread = self.thread
        if title := self.task.text(TITLE):
            yield SessionFacts(reading.key("title"), None, "title", text=title)
        for message in messages:
            reading.at(message.plain() if reading.content else None)
            try:
                if message.is_damaged:
                    raise ValueError
                yield from self._message(message)
            except ValueError:
                reading.report("damaged", "invalid protobuf")
        if self.task.is_damaged:
            reading.report("damaged", "invalid protobuf")
        yield from self._close()

    def _message(self, message: Fields) -> Events:
        reading = self.reading
        kind = next((number for number in KINDS if number in message), None)
        stamp = message.inner(TIME)
        time = from_millis(stamp.number(1) * 1000 + stamp.number(2) / 1e6)
        # A fork copies messages with their ids and times.
        scope = str(time or reading.source.part)
        key = key_of(message.text(MESSAGE_ID) or reading.key("message"), scope)
        reading.label(KINDS.get(kind or 0), id=message.text(MESSAGE_ID))
        if kind in (REPLY, REASONING, CALL):
            yield from self._output(message, kind, key, time, scope)
            return
        if kind in (PROMPT, RESULT, OWN_QUERY):
            yield from self._close()
        if kind == PROMPT:
            yield from self._context(message.inner(PROMPT, 2), key)
            yield Message(key, time, "system" if self.thread else "user", message.text(PROMPT, 1))
        elif kind == RESULT:
            result = message.inner(RESULT)
            yield ToolResult(
                self.call_keys.get(result.text(CALL_ID), key), time, *result_of(result)
            )
            yield from self._context(result.inner(CONTEXT), key)
        elif kind is None:
            own = message.values.keys() - {MESSAGE_ID, MESSAGE_TASK, REQUEST, TIME}
            yield reading.unknown(f"message:{max(own, default=0)}", time)
        elif kind != MODEL:
            yield SessionFacts(key, time, "compaction" if kind == SUMMARY else "bookkeeping")

    def _output(self, message: Fields, kind: int, key: str, time: int | None, scope: str) -> Events:
        """Output that shares a request id is the nearest thing to one response."""
        request = message.text(REQUEST)
        if request:
            response = self.request_keys.setdefault(request, key_of(request, scope))
        else:
            response = self.response.key if self.response else key
        if self.response and self.response.key != response:
            yield from self._close()
        self.response = Response(response, time, self.models.get(request) or None)
        self.response.origin = self.reading.origin()
        if kind != CALL:
            yield Message(
                key, time, "assistant", message.text(kind, 1), kind == REASONING, response
            )
            return
        fields = message.inner(CALL)
        call = call_of(fields, key, time, self.results.get(fields.text(CALL_ID)))
        call.response, self.call_keys[fields.text(CALL_ID)] = response, key
        yield call
        if call.action == "delegate":
            self.children.append((call.arguments.get("task_id"), key))

    def _context(self, context: Fields, key: str) -> Events:
        place = context.text(1, 1), context.text(11, 1)
        if any(place) and place != self.place:
            self.place = folder, branch = place
            yield SessionFacts(key, None, project_path=folder or None, branch=branch or None)

    def _close(self) -> Events:
        """End the response, and read the sub-agents that it called."""
        response, children, self.response, self.children = self.response, self.children, None, []
        if response:
            yield response
        for id, call in children:
            if task := self.unread.pop(id, None):
                yield _started(id, self.thread or None, call)
                yield from Task(self.reading, task, id, self.unread).events()
                self.reading.thread = self.thread
