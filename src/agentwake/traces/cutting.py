"""Keeping attributes within a length. What is cut here has been scrubbed already."""

from typing import Any

import msgspec
from msgspec import structs

from agentwake.traces.span import INPUT_MESSAGES, OUTPUT_MESSAGES, Span

#: Of an attribute that holds JSON, in characters.
JSON_LIMIT = 8_000
#: No limit is lower, so ids, names and placeholders stay whole.
LEAST_LIMIT = 256

Message = dict[str, Any]

_CONTENT_KEYS = ("content", "arguments", "response")
_SHORTEST_TEXT = 16
_SUFFIX_ROOM = 40


def cut(text: str, length: int = JSON_LIMIT) -> str:
    return text if len(text) <= length else f"{text[:length]}...<truncated from {len(text)} chars>"


def as_attribute(value: Any) -> str:
    """Text stays whole. Anything else becomes JSON, and is cut."""
    return value if isinstance(value, str) else cut(_json(value))


def messages_json(messages: list[Message], limit: int = JSON_LIMIT) -> str:
    """Valid JSON within the limit: the longest texts give way first, and then whole parts."""
    text = _json(messages)
    if len(text) <= limit:
        return text
    fitting, shortest, longest = None, _SHORTEST_TEXT, limit
    while shortest <= longest:
        length = (shortest + longest) // 2
        text = _json([_with_texts_cut(message, length) for message in messages])
        if len(text) <= limit:
            fitting, shortest = text, length + _SHORTEST_TEXT
        else:
            longest = length - 1
    return fitting or messages_json(_halved(messages), limit)


def shortened(span: Span, limit: int) -> Span:
    """The span with no text longer than the limit."""
    attributes = dict(span.attributes)
    for name, value in attributes.items():
        if isinstance(value, str) and len(value) > limit:
            if name in (INPUT_MESSAGES, OUTPUT_MESSAGES):
                attributes[name] = messages_json(msgspec.json.decode(value), limit)
            else:
                attributes[name] = cut(value, limit - _SUFFIX_ROOM)
    error = span.error and cut(span.error, limit - _SUFFIX_ROOM)
    return structs.replace(span, attributes=attributes, error=error)


def _with_texts_cut(message: Message, length: int) -> Message:
    parts = [dict(part) for part in message["parts"]]
    for part in parts:
        for key in part.keys() & _CONTENT_KEYS:
            text = part[key] if isinstance(part[key], str) else _json(part[key])
            if len(text) > length + _SUFFIX_ROOM:
                part[key] = cut(text, length)
    return message | {"parts": parts}


def _halved(messages: list[Message]) -> list[Message]:
    """A prompt is the last message to go."""
    if len(messages) > 1:
        kept = sorted(messages, key=lambda message: message["role"] != "user")
        return kept[: len(messages) // 2]
    parts = messages[0]["parts"]
    return [messages[0] | {"parts": parts[: len(parts) // 2]}]


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
