"""History as SQL tables. Each is defined once, and served to SQLite and to osquery."""

from typing import Any

from agentwake.tables import findings, messages, sessions, tool_calls, usage
from agentwake.tables.table import Table

TABLES: dict[str, Table[Any]] = {
    table.name: table
    for table in (sessions.TABLE, messages.TABLE, tool_calls.TABLE, usage.TABLE, findings.TABLE)
}
