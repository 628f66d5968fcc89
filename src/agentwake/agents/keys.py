"""Turning an agent's ids into keys that no unrelated event shares."""

_SHORTEST_RANDOM_ID = 20


def key_of(id: str, scope: str) -> str:
    """A random id as it is, so that a copy keeps it. A short one counts only within its scope."""
    return id if len(id) >= _SHORTEST_RANDOM_ID else f"{scope}:{id}"
