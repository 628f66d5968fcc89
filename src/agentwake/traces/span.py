"""A span, whatever format it is written in."""

from hashlib import sha256

from msgspec import Struct

Value = str | bool | int | float | list[str]
Attributes = dict[str, Value]

TOKEN_ATTRIBUTES = (
    "gen_ai.usage.input_tokens",
    "gen_ai.usage.output_tokens",
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.reasoning.output_tokens",
)
COST, COST_SOURCE = "asot.cost_usd", "asot.cost_source"
INPUT_MESSAGES, OUTPUT_MESSAGES = "gen_ai.input.messages", "gen_ai.output.messages"
SOURCE_GONE = "asot.source_gone"
MESSAGE, USAGE_SNAPSHOT = "asot.message", "asot.usage_snapshot"


class Span(Struct, gc=False):
    """Times are Unix microseconds, and ids are hexadecimal."""

    #: What it stands for within its session. Unlike a tool's span id, it outlives the transcript.
    key: str
    name: str
    trace_id: str
    id: str
    parent_id: str | None
    start: int
    end: int
    attributes: Attributes
    resource: Attributes
    #: Why it failed, if it did.
    error: str | None = None


def trace_id(*names: str) -> str:
    return _digest("asot-trace", *names)[:32]


def span_id(*names: str) -> str:
    return _digest("asot-span", *names)[:16]


def _digest(*parts: str) -> str:
    return sha256("\x1f".join(parts).encode()).hexdigest()
