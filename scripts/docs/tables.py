"""The reference of the SQL tables."""

from agentwake.tables import TABLES


def render() -> str:
    lines = []
    for table in TABLES.values():
        lines += [f"### `{table.name}`", "", table.meaning, ""]
        lines += ["| Column | Type | Meaning |", "|---|---|---|"]
        lines += [f"| `{c.name}` | {c.type} | {c.meaning} |" for c in table.columns]
        lines.append("")
    return "\n".join(lines)
