"""Whose conversation a file or a row is part of, and which call started a sub-agent."""

import os
import re
import zlib
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from agentwake.agents.claude_code.rows import DETAILS, SUBAGENT_META
from agentwake.agents.decoding import text_of, value_of
from agentwake.agents.homes import printable
from agentwake.agents.reading import Reading
from agentwake.model import MAIN_THREAD, SessionFacts

_SESSION_ID = re.compile(rb'"sessionId":\s*"([\w.-]+)"')
_REMEMBERED_INLINE_ROWS = 200


def names_in(path: str) -> tuple[str, str]:
    """The session and the thread that a transcript's path stands for."""
    *folders, name = printable(path).split(os.sep)
    session = stem = name.rpartition(".")[0]
    thread = stem if stem.startswith("agent-") else MAIN_THREAD
    if "subagents" in folders[-4:]:
        session = folders[-2 - folders[::-1].index("subagents")]
        thread = folders[-1] if stem == "calls.jsonl" else stem
    return session, thread.removeprefix("agent-")


def first_session_id(reading: Reading) -> str | None:
    with reading.open() as file:
        match = _SESSION_ID.search(file.read(1 << 18))
    return match and match[1].decode()


def own_start(reading: Reading) -> Iterator[SessionFacts]:
    """What is known of a sub-agent that has a file of its own."""
    path = reading.source.path.removesuffix(".jsonl") + ".meta.json"
    if meta := reading.side_document(SUBAGENT_META, path):
        yield _start(reading.thread, meta.agent_type, meta.tool_use_id, meta.parent_agent_id)
    elif reading.thread == "model-calls" or reading.thread.startswith("acompact"):
        yield _start(reading.thread, "compaction")


class Delegation(Struct, array_like=True):
    task_checksum: int | None
    subagent: str | None


class Subagents(Struct):
    """What a transcript says of the sub-agents that it starts."""

    #: By the key of each call that has no result yet.
    delegations: dict[str, Delegation] = {}
    #: The thread of recent sub-agent rows in 1.0, which gives sub-agents no id.
    inline_threads: dict[str, str] = {}

    def delegate(self, call: str, task: dict[str, Any]) -> None:
        checksum = zlib.crc32(text_of(task.get("prompt")).encode())
        self.delegations[call] = Delegation(checksum, text_of(task.get("subagent_type")))

    def named_in_result(self, call: str, reading: Reading) -> Iterator[SessionFacts]:
        delegation = self.delegations.pop(call)
        result = value_of(reading.again(DETAILS).tool_use_result)
        if isinstance(result, dict) and (child := text_of(result.get("agentId"))):
            yield _start(child, delegation.subagent, call, reading.thread)

    def inline_thread(self, row: str, parent_row: str | None) -> str:
        """A sub-agent written into its parent's file is named after its first row."""
        threads = self.inline_threads
        latest = next(reversed(threads.values()), row)
        thread = threads[row] = threads.get(parent_row, latest) if parent_row else row
        if len(threads) > _REMEMBERED_INLINE_ROWS:
            del threads[next(iter(threads))]
        return thread

    def inline_start(self, thread: str, task: str) -> Iterator[SessionFacts]:
        """Only the task's text ties such a sub-agent to its call."""
        checksum = zlib.crc32(task.encode())
        for call, delegation in self.delegations.items():
            if delegation.task_checksum == checksum:
                delegation.task_checksum = None
                yield _start(thread, delegation.subagent, call)
                return


def _start(
    thread: str, subagent: str | None, call: str | None = None, parent: str | None = None
) -> SessionFacts:
    return SessionFacts(
        f"{thread}:start",
        None,
        "subagent",
        thread=thread,
        parent_thread=parent,
        started_by=call,
        subagent=subagent or None,
    )
