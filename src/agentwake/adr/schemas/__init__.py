"""The records. The modules have the sensor's names, so that its imports keep their shape."""

from agentwake.adr.schemas.agent_event_schema import AgentEvent, ChatMessage, ToolUsage
from agentwake.adr.schemas.system_config_schema import SystemConfiguration

__all__ = ["AgentEvent", "ChatMessage", "SystemConfiguration", "ToolUsage"]
