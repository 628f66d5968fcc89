"""Agents' ways of counting tokens, in the record's terms."""


def uncached(input: int | None, *cached: int | None) -> int | None:
    """The rest of an input count that includes the cache's reads and writes."""
    return None if input is None else max(0, input - sum(filter(None, cached)))
