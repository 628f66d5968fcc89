"""The fields that rules are written against."""

from agentwake.detect.fields import FIELDS, values_of


def render() -> str:
    lines = ["| Field | Values | Meaning |", "|---|---|---|"]
    for name, (kind, meaning) in FIELDS.items():
        values = ("true", "false") if kind is bool else values_of(name)
        lines.append(f"| `{name}` | {', '.join(f'`{v}`' for v in values) or 'text'} | {meaning} |")
    return "\n".join(lines)
