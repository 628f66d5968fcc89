"""JSON as the sensor writes it, of whatever a parser has put in a record."""

import json
from typing import Any

import msgspec


def encoded(value: Any, *, indent: int | None = 2, escaped: bool = False) -> bytes:
    def dumped(indent: int | None) -> bytes:
        text = json.dumps(value, ensure_ascii=escaped, indent=indent, default=str)
        return text.encode(errors="replace")

    # `json` indents in pure Python, so it does that only for what is not strictly JSON, like NaN.
    try:
        return msgspec.json.format(dumped(None), indent=indent) if indent else dumped(None)
    except msgspec.DecodeError:
        return dumped(indent)
