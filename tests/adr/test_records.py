"""The sensor's published vectors, and the forms that its guide describes."""

import json
from datetime import datetime

import pytest

from agentwake.adr import ChatMessage, ToolUsage
from tests.support.agent_events import event

LS = ToolUsage("Bash", "tool_use", None, {"command": "ls"}, "a.py", "success")


@pytest.mark.parametrize(
    ("record", "uuid", "content", "summary", "verdicts"),
    [
        (
            event(),
            "d7b3f7cd590157ee09c5e8e1b32bc4b196c302fa5dbe4abc06b41133a4797d12",
            "e2e51ea9490c3875660a71c18638e0e95b43510d39819d980a44083f28f67512",
            "[CLAUDE] 2026-01-15 09:23:17 | Session: abc123... | Turns: 0 | Tools: 0",
            (False, False),
        ),
        (
            event(ChatMessage("user", "List files"), ChatMessage("assistant", "Done", [LS])),
            "12ea9ae6b0b8913b82e42fe51350c569e03c4fdbc0178d785c90db400eb15a83",
            "ac9a3e999d0acdb1939fd43d74967da0f74b5604958077373a82a3ab56f800c9",
            "[CLAUDE] 2026-01-15 09:23:17 | Session: abc123... | Turns: 2 | Tools: 1",
            (True, True),
        ),
        (
            event(
                ChatMessage("user", "é" * 150),
                moment=datetime(2026, 1, 15, 9, 23, 17, 500_000),
                source="codex",
                id="codex_0123456789",
            ),
            "9f130fa2eb5873106f051e7d9959cf71b5f41f8a6da721ba6f6f6f9851a32c93",
            "4b511c9883ce5a228f5c5c19e4fb6399ebf828286daf0fa6c1db7b377b6c0192",
            "[CODEX] 2026-01-15 09:23:17 | Session: 01234567... | Turns: 1 | Tools: 0",
            (True, False),
        ),
    ],
)
def test_vectors(record, uuid, content, summary, verdicts):
    assert (record.uuid, record.get_content_hash(), record.get_summary()) == (
        uuid,
        content,
        summary,
    )
    assert (record.has_meaningful_content(), record.has_tool_usage()) == verdicts


def test_the_saved_form_drops_only_the_top_levels_blanks():
    assert " ".join(event().get_non_null_fields()) == (
        "timestamp source session_id chat_history hostname username is_chunked is_truncated uuid"
    )
    assert len(event().to_dict()) == 16
    saved = event(ChatMessage("user", "")).get_non_null_fields()["chat_history"]
    assert saved == [{"role": "user", "content": "", "tools": [], "sequence_id": None}]


@pytest.mark.parametrize("text", ["Hi", " 12345 ", "API Error: 500", "Warmup"])
def test_a_lone_short_or_failed_message_is_not_meaningful(text):
    assert not event(ChatMessage("user", text)).has_meaningful_content()


def test_the_guides_forms_work():
    record = event(ChatMessage(role="user", content="é", tools=None, sequence_id=0))
    assert record.to_json(indent=2) == record.to_json()
    assert record.to_json().isascii()
    (message,) = json.loads(record.to_json(indent=None))["chat_history"]
    assert (message["tools"], message["sequence_id"]) == ([], 0)
