"""The fleet's stored tables and their views."""

from agentwake.fleet.schema import EVENTS, PROVENANCE, SESSIONS, SHARED, Column

TYPES = {"string": "text", "int64": "integer", "double": "real", "bool": "boolean"}


def render() -> str:
    parts = ["### In every table", _columns(SHARED, PROVENANCE)]
    for table in (SESSIONS, *EVENTS):
        parts += [
            f"### `{table.name}`",
            f"{table.row}.",
            _columns(table.columns, table.bookkeeping),
        ]
    return "\n\n".join(parts)


def _columns(shown: tuple[Column, ...], hidden: tuple[Column, ...]) -> str:
    lines = ["| Column | Type | Meaning |", "|---|---|---|"]
    for column in (*shown, *hidden):
        kind, mark = TYPES.get(str(column.type), "time"), " †" * (column in hidden)
        lines.append(f"| `{column.name}`{mark} | {kind} | {column.meaning} |")
    return "\n".join(lines)
