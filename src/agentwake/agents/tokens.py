"""Agents' ways of counting tokens, in the record's terms."""

from msgspec.structs import astuple

from agentwake.model import Tokens


def uncached(input: int | None, *cached: int | None) -> int | None:
    """The rest of an input count that includes the cache's reads and writes."""
    return None if input is None else max(0, input - sum(filter(None, cached)))


def added(tokens: Tokens, more: Tokens | None) -> Tokens:
    """Their sum. A counter that neither has stays unknown."""
    pairs = zip(astuple(tokens), astuple(more or Tokens()), strict=True)
    return Tokens(*(first if second is None else (first or 0) + second for first, second in pairs))
