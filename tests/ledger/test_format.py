"""A ledger that release 1.0 wrote opens whole, and its keys still match the same files."""

import json
from pathlib import Path

import apsw
import pytest
import zstandard

from tests.support.corpus import FIXTURES, copy_home

SAMPLE = Path(__file__).parent.parent / "formats/v1/ledger"
GROUPS = "--by", "day,agent,session,model,project,branch,subagent"


def move_home(store, old, new):
    database = apsw.Connection(str(store))
    moved = "replace(CAST(path AS TEXT), :old, :new)"
    database.execute(
        f"""UPDATE sources SET home = :new, path = CAST({moved} AS BLOB);
            UPDATE listings SET path = CAST({moved} AS BLOB);
            UPDATE sessions SET path = {moved};
            VACUUM""",
        {"old": old, "new": new},
    )
    database.close()


def figures(result):
    """Prices come from a list that changes."""
    rows = ({k: v for k, v in row.items() if "cost" not in k} for row in result.json["rows"])
    return sorted(rows, key=str)


@pytest.mark.parametrize("has_files", [False, True])
def test_format_1(has_files, home, tmp_path, agentwake):
    expected = json.loads((SAMPLE / "expected.json").read_text("utf-8"))
    store = tmp_path / "ledger.db"
    store.write_bytes(zstandard.decompress((SAMPLE / "ledger.db.zst").read_bytes()))
    move_home(store, "/sample/home", str(home))
    for name in expected["cases"] if has_files else ():
        copy_home(FIXTURES / name / "home", home)
    found = figures(agentwake("usage", "--json", *GROUPS, "--home", home, "--store", store))
    if has_files:
        # A session with no times is dated by its file.
        found, expected["rows"] = (
            sorted((row | {"day": None} for row in rows), key=str)
            for rows in (found, expected["rows"])
        )
    assert found == expected["rows"]
    assert expected["forgotten"] not in {row["session"] for row in found}
