"""Sessions as AgentEvent records, under the names that ADR Sensor's users know."""

from agentwake.adr.chunks import join_chunks
from agentwake.adr.observer import AgentObserver
from agentwake.adr.parsers.base_parser import BaseParser
from agentwake.adr.schemas.agent_event_schema import AgentEvent, ChatMessage, ToolUsage
from agentwake.adr.schemas.system_config_schema import SystemConfiguration
from agentwake.version import __version__

__all__ = [
    "AgentEvent",
    "AgentObserver",
    "BaseParser",
    "ChatMessage",
    "SystemConfiguration",
    "ToolUsage",
    "__version__",
    "join_chunks",
]
