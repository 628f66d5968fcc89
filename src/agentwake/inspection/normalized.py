"""The event record of `inspect --json`, field for field that of agent-session-otel."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from agentwake.version import SCHEMA_VERSION


class EventType(StrEnum):
    SESSION = "session"
    TURN = "turn"
    TOOL = "tool"
    USAGE = "usage"
    ERROR = "error"
    UNKNOWN = "unknown"


@dataclass
class NormalizedEvent:
    vendor: str
    event_type: EventType
    session_id: str
    source_file: str
    timestamp: str | None = None
    event_id: str | None = None
    parent_id: str | None = None
    role: str | None = None
    model: str | None = None
    content: str | None = None
    tool_name: str | None = None
    tool_call_id: str | None = None
    #: `call` or `result`.
    tool_phase: str | None = None
    tool_input: Any = None
    tool_output: Any = None
    usage: dict[str, int] | None = None
    error_message: str | None = None
    cwd: str | None = None
    raw_type: str | None = None
    line_number: int | None = None
    line_sub_index: int | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    raw: Any = None

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"event_type": self.event_type.value, "schema_version": SCHEMA_VERSION}
