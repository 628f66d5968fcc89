"""What a rollout says about its thread: whose it is, its permissions and its title."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from agentwake.agents.codex_cli.rows import Details
from agentwake.agents.decoding import DECODE_ERRORS, text_of, value_of
from agentwake.agents.reading import Reading
from agentwake.model import MAIN_THREAD, Approval, SessionFacts


def thread_facts(meta: Details, key: str, time: int | None) -> SessionFacts:
    facts = SessionFacts(key, time, project_path=meta.cwd, agent_version=meta.cli_version)
    if meta.git:
        facts.branch, facts.repository = meta.git.branch, meta.git.repository_url
    subagent = meta.source.get("subagent") if isinstance(meta.source, dict) else None
    if subagent is None:
        facts.forked_from = meta.forked_from_id
        return facts
    spawn = _field(subagent, "thread_spawn")
    facts.kind = "subagent"
    facts.parent_thread = (
        meta.parent_thread_id or text_of(_field(spawn, "parent_thread_id")) or None
    )
    facts.subagent = text_of(_field(spawn, "agent_role") or _field(subagent, "other") or subagent)
    return facts


def place_of(meta: Details, facts: SessionFacts, thread: str) -> tuple[str, str]:
    """The rollout's session and thread. A sub-agent that names no parent is still no session."""
    if facts.kind != "subagent":
        return meta.session_id or thread, MAIN_THREAD
    top = meta.session_id if meta.session_id != thread else None
    return top or facts.parent_thread or thread, thread


def spawned(child: str, parent: str, call: str) -> SessionFacts:
    return SessionFacts(
        f"{child}:spawn", None, "subagent", thread=child, parent_thread=parent, started_by=call
    )


def approval_of(context: Details) -> Approval | None:
    policy = context.sandbox_policy
    sandbox = _field(policy, "type") or _field(policy, "mode") or policy
    if sandbox == "danger-full-access" and context.approval_policy != "untrusted":
        return "bypass"
    if context.approval_policy == "never":
        return "auto"
    return "ask" if context.approval_policy else None


def title_of(reading: Reading) -> Iterator[SessionFacts]:
    """Titles are in an index beside the rollouts' folders, where an id's last row wins."""
    parents = PurePath(reading.source.path).parents
    root = next((p.parent for p in parents if p.name in ("sessions", "archived_sessions")), None)
    if root is None or reading.thread:
        return
    with suppress(OSError, *DECODE_ERRORS):
        index = reading.contents(os.path.join(root, "session_index.jsonl"))
        if (found := index.rfind(reading.session.encode())) >= 0:
            row = value_of(index[index.rfind(b"\n", 0, found) + 1 :].partition(b"\n")[0])
            if title := text_of(_field(row, "thread_name")):
                yield SessionFacts(f"{reading.session}:title", None, "title", text=title)


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None
