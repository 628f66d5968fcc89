"""Sessions and events in the shapes of agent-session-otel."""
