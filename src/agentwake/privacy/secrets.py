"""The secret scrubber. It runs over every text that is shown or sent."""

from typing import Any

import re2
from msgspec import Struct

_SHAPES = {
    "aws_access_key_id": rb"A[KS]IA[A-Z0-9]{16}",
    "private_key_block": rb"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*-----)?",
    "openai_or_anthropic_api_key": rb"\bsk-[\w-]{16,}",
    "github_token": rb"gh[pousr]_\w{30,}",
    "slack_token": rb"xox[baprs]-[\w-]{10,}",
    "jwt": rb"eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+",
}
_ANY = re2.compile(b"|".join(b"(%s)" % shape for shape in _SHAPES.values()))


class Secret(Struct, frozen=True, gc=False):
    """Where a secret is in a text, in characters."""

    label: str
    start: int
    end: int


def find_secrets(text: str) -> list[Secret]:
    """In order, and never overlapping."""
    labels = list(_SHAPES)
    found = _ANY.finditer(text.encode("ascii", "replace"))
    return [Secret(labels[match.lastindex - 1], *match.span()) for match in found]


def scrub(text: str) -> str:
    """The text with `<redacted-secret:LABEL>` in place of each secret."""
    for secret in reversed(find_secrets(text)):
        text = f"{text[: secret.start]}<redacted-secret:{secret.label}>{text[secret.end :]}"
    return text


def scrub_value(value: Any) -> Any:
    """A JSON value with its strings and keys scrubbed."""
    if isinstance(value, str):
        return scrub(value)
    if isinstance(value, dict):
        return {scrub_value(key): scrub_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [scrub_value(item) for item in value]
    return value
