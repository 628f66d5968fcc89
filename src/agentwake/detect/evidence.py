"""What a finding shows of the rows that matched. Text is scrubbed whole, and only then cut."""

import json
from collections.abc import Iterable

from agentwake.detect.fields import Row
from agentwake.detect.instructions import passages_in
from agentwake.privacy.secrets import scrub, scrub_value

_WIDTH = 300
_LEAD = 100
_MAX_LINES = 6


def evidence_of(rows: list[Row], secrets: Iterable[str]) -> str:
    """`secrets` are values known to be secret from where they were read, whatever their shape."""

    def clean(text: str) -> str:
        text = scrub(text)
        for value in secrets:
            text = text.replace(value, "<redacted-secret:credential>")
        return text

    lines = []
    for row in rows[-_MAX_LINES:]:
        if row.cause:
            lines.append("read: " + _passage(clean(row.cause)))
        shown = _focused(clean(row.shown or _described(row)), row)
        if row.kind == "output":
            text = clean(row.text or "")
            is_about_secret = row.secret and not row.addresses_agent
            shown += " → " + (_secrets_in(text) if is_about_secret else _passage(text))
        lines.append(shown)
    return "\n".join(dict.fromkeys(lines))


def _described(call: Row) -> str:
    arguments = scrub_value(json.loads(call.arguments or "{}"))
    return f"{call.tool or 'a tool'} {json.dumps(arguments, ensure_ascii=False)}"


def _passage(text: str) -> str:
    return _cut(next(passages_in(text), text))


def _focused(text: str, row: Row) -> str:
    """Of a long text, the part that has most of the row's words."""
    if len(text) <= _WIDTH or row.kind == "output":
        return _cut(text)
    if row.secret and not row.command:
        return _secrets_in(text)
    words = (row.command or "").replace("␣", " ").split()[:20] + (row.path or "").split("/")[-1:]
    parts = text.replace(" && ", "\n").split("\n")
    best = max(range(len(parts)), key=lambda n: sum(word in parts[n] for word in words))
    return "… " * (best > 0) + _cut("\n".join(parts[best:]))


def _secrets_in(text: str) -> str:
    """Each secret with the little before it that says what it is for."""
    found = []
    for line in text.split("\n"):
        if (start := line.find("<redacted-secret:")) >= 0:
            found.append(line[max(start - _LEAD, 0) : line.rfind(">") + 1])
    return _cut("\n".join(found))


def _cut(text: str) -> str:
    lines = (" ".join(line.split()) for line in text[: 4 * _WIDTH].split("\n"))
    flat = " ⏎ ".join(filter(None, lines)).encode(errors="replace").decode()
    return flat if len(flat) <= _WIDTH else flat[: _WIDTH - 1] + "…"
