"""The shapes of a rollout's rows. Every field is optional, and most belong to one row type."""

from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from agentwake.agents.decoding import ABSENT
from agentwake.agents.tokens import uncached
from agentwake.model import Tokens

# Echoes of other rows, and settings.
BOOKKEEPING = frozenset(
    {
        "additional_tools",
        "agent_message",
        "agent_reasoning",
        "agent_reasoning_raw_content",
        "compaction",
        "configuration_update",
        "context_compacted",
        "entered_review_mode",
        "exec_command_end",
        "exited_review_mode",
        "ghost_snapshot",
        "inter_agent_communication_metadata",
        "raw_response_completed",
        "thread_rolled_back",
        "thread_settings_applied",
        "web_search_end",
        "world_state",
    }
)
ECHOED_ITEMS = (
    "AgentMessage",
    "Reasoning",
    "ContextCompaction",
    "CollabAgentToolCall",
    "WebSearch",
)


class TokenUsage(Struct, gc=False):
    input_tokens: int | None = None
    cached_input_tokens: int | None = None
    cache_write_input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_output_tokens: int | None = None

    def tokens(self) -> Tokens:
        """Codex counts cache reads and writes inside its input."""
        cached, written = self.cached_input_tokens, self.cache_write_input_tokens
        input = uncached(self.input_tokens, cached, written)
        return Tokens(
            input, self.output_tokens, cached, written, None, self.reasoning_output_tokens
        )


class TokenInfo(Struct, gc=False):
    total_token_usage: TokenUsage | None = None
    last_token_usage: TokenUsage | None = None


class Item(Struct, gc=False):
    """What an `item_completed` event completes."""

    type: str = ""
    id: str | None = None
    content: Raw = ABSENT
    status: str | None = None
    source: Any = None
    command: Any = None
    exit_code: int | None = None
    aggregated_output: Raw = ABSENT
    changes: Raw = ABSENT
    server: str | None = None
    tool: str | None = None
    arguments: Raw = ABSENT
    result: Raw = ABSENT
    kind: str | None = None
    agent_thread_id: str | None = None


class Payload(Struct, gc=False):
    """What the frequent rows hold. Kept small, because every line is decoded as one."""

    type: str | None = None
    info: TokenInfo | None = None
    name: str | None = None
    arguments: Raw = ABSENT
    call_id: str | None = None
    output: Raw = ABSENT
    summary: Raw = ABSENT
    content: Raw = ABSENT
    role: str | None = None
    phase: str | None = None
    message: Raw = ABSENT
    input: Raw = ABSENT
    status: str | None = None
    id: str | None = None
    namespace: str | None = None
    turn_id: str | None = None
    model: str | None = None
    usage: TokenUsage | None = None
    response_id: str | None = None
    item: Item | None = None
    kind: Any = None


class Row(Struct, gc=False):
    timestamp: str | None = None
    ordinal: int | None = None
    type: str | None = None
    payload: Payload | None = None


class Git(Struct, gc=False):
    branch: str | None = None
    repository_url: str | None = None


class Details(Struct, gc=False):
    """The rest of a payload, decoded only where it is needed."""

    id: str | None = None
    session_id: str | None = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    history_base: Any = None
    subagent_history_start_ordinal: int | None = None
    source: Any = None
    originator: str | None = None
    cli_version: str | None = None
    git: Git | None = None
    cwd: str | None = None
    approval_policy: Any = None
    sandbox_policy: Any = None
    record_type: str | None = None
    action: Any = None
    recipient: str | None = None
    error: Any = None
    codex_error_info: Any = None
    reason: str | None = None
    success: bool | None = None
    changes: Raw = ABSENT
    invocation: Item | None = None
    result: Any = None


class DetailedRow(Struct, gc=False):
    payload: Details


ROW = Decoder(Row)
DETAILED_ROW = Decoder(DetailedRow)
# 0.29 writes payloads with no row around them.
BARE_PAYLOAD = Decoder(Payload)
BARE_DETAILS = Decoder(Details)


def is_row(value: dict[str, Any]) -> bool:
    return "payload" in value and "type" in value
