"""Fuzz every reader: `python fuzz/readers.py AGENT -max_total_time=60`. It needs atheris.

An input picks one of the agent's fixtures and edits its JSON, in files and inside databases.
A reader may refuse a record; nothing may escape it, and no output may fail on what it yields.
"""

import io
import json
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import atheris
from zstandard import ZstdError

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

with atheris.instrument_imports(include=["agentwake.agents", "agentwake.ledger"]):
    from agentwake import History
    from agentwake.agents import reading
    from agentwake.cli import run

from tests.support.corpus import CASES, copy_home

AGENT = sys.argv.pop(1)
HOMES = [case.home for case in CASES if case.truth["agent"] == AGENT]
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    2**70,
    1.5,
    1e300,
    "",
    "x",
    "\ud83d\0",
    [],
    [None],
    [[]],
    {},
    {"": 0},
]
COMMANDS = [
    ["usage", "--by", "day,model,project,branch,subagent"],
    ["overview", "--since", "2020-01-01"],
    ["export", "--format", "otlp-json", "--output", "-", "--include-content"],
    ["export", "--format", "json", "--output", "-"],
    ["inspect", "--json"],
    ["search", "e"],
    ["adr", "--json", "--all-history"],
    ["detect"],
    ["sql", "SELECT * FROM ai_agent_session_messages, (SELECT count(*) FROM ai_agent_tool_calls)"],
]


def places(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def edited(data: bytes, choices: atheris.FuzzedDataProvider) -> bytes:
    with suppress(ValueError, IndexError):
        if choices.ConsumeIntInRange(0, 7):
            value = json.loads(data)
            holder, key = choices.PickValueInList(list(places(value)) or [([0], 0)])
            if choices.ConsumeIntInRange(0, 7):
                holder[key] = choices.PickValueInList(ODD_VALUES)
            else:
                del holder[key]
            return json.dumps(value).encode()
    at = choices.ConsumeIntInRange(0, len(data))
    return data[:at] + choices.ConsumeBytes(3) + data[at + choices.ConsumeIntInRange(0, 9) :]


def edit_file(path: Path, choices: atheris.FuzzedDataProvider) -> None:
    data = path.read_bytes()
    if data.startswith(b"SQLite format 3"):
        edit_database(path, choices)
    elif ".jsonl" in path.name and (lines := data.splitlines()):
        line = choices.ConsumeIntInRange(0, len(lines) - 1)
        lines[line] = edited(lines[line], choices)
        path.write_bytes(b"\n".join(lines) + b"\n")
    else:
        path.write_bytes(edited(data, choices))


def edit_database(path: Path, choices: atheris.FuzzedDataProvider) -> None:
    with closing(sqlite3.connect(path, isolation_level=None)) as database, suppress(sqlite3.Error):
        database.text_factory = lambda data: data.decode(errors="replace")
        cells = [
            (table, column, *row)
            for table, column in database.execute(
                "SELECT t.name, c.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c"
                " WHERE t.type = 'table' AND t.sql NOT LIKE '%WITHOUT ROWID%'"
            ).fetchall()
            for row in database.execute(f'SELECT rowid, "{column}" FROM "{table}"')
        ]
        table, column, row, value = choices.PickValueInList(cells or [("", "", 0, 0)])
        if isinstance(value, bytes):
            value = edited(value, choices)
        elif isinstance(value, str) and value.startswith(("{", "[")):
            value = edited(value.encode(), choices).decode(errors="replace")
        else:
            value = choices.PickValueInList([None, -1, 2**62, 1.5, "", "x", b"\xff"])
        database.execute(f'UPDATE "{table}" SET "{column}" = ? WHERE rowid = ?', (value, row))


def describe_or_raise(error: Exception) -> str:
    """Readers' failures are caught, but one of these loses more than its own record."""
    if not isinstance(error, OSError | ValueError | ZstdError):
        raise error
    return "damaged"


def test_one_input(data: bytes) -> None:
    choices = atheris.FuzzedDataProvider(data)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        copy_home(choices.PickValueInList(HOMES), home)
        command = choices.PickValueInList(COMMANDS)
        files = sorted(path for path in home.rglob("*") if path.is_file())
        for _ in range(choices.ConsumeIntInRange(1, 6)):
            if (path := choices.PickValueInList(files)).exists():
                edit_file(path, choices)
        with History([home]) as history:
            for session in history.sessions(empty=True):
                list(history.events(session, originals=True))
        with redirect_stdout(io.StringIO()), redirect_stderr(errors := io.StringIO()):
            code = run([*command, "--home", str(home), "--verbose"])
        if code:
            shutil.copytree(home, "crashed-home", dirs_exist_ok=True)
            raise AssertionError(f"{command}: {errors.getvalue()}")


reading.describe_failure = describe_or_raise
atheris.Setup(sys.argv, test_one_input)
atheris.Fuzz()
