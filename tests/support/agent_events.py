from datetime import UTC, datetime

from agentwake.adr import AgentEvent

MOMENT = datetime(2026, 1, 15, 9, 23, 17, tzinfo=UTC)


def event(*messages, moment=MOMENT, source="claude", id="claude_abc123"):
    """With the time, host and user of the sensor's test vectors."""
    return AgentEvent(moment, source, id, list(messages), hostname="h1", username="u1")
