"""Users' text as cell values: scrubbed first, and only then cut."""

from typing import Any, NamedTuple

import msgspec

from agentwake.privacy.secrets import scrub, scrub_value

# Far above any real name or path.
_MAX_LABEL_BYTES = 4096


class Cut(NamedTuple):
    text: str
    #: In bytes, before the cut.
    length: int
    is_truncated: bool


def cut(scrubbed: str, limit: int) -> Cut:
    """At most `limit` bytes, ending between characters. A limit of 0 is none."""
    data = scrubbed.encode(errors="replace")
    kept = data[:limit] if limit else data
    return Cut(kept.decode(errors="ignore"), len(data), len(kept) < len(data))


def label(text: str | None) -> str:
    """A name that a transcript supplied, such as a branch or a tool."""
    return cut(scrub(text), _MAX_LABEL_BYTES).text if text else ""


def json_text(value: Any) -> str:
    return msgspec.json.encode(scrub_value(value)).decode()


def output_text(output: Any) -> str:
    """A tool's output as text if that is all it holds, and otherwise as JSON."""
    if isinstance(output, list) and all(map(_is_text_block, output)):
        output = "\n".join(block["text"] for block in output)
    return scrub(output or "") if isinstance(output, str | None) else json_text(output)


def _is_text_block(block: Any) -> bool:
    return isinstance(block, dict) and isinstance(block.get("text"), str)
