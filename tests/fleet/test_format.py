"""Files of format version 1, which every later release must read. They are never written anew.

They hold three hosts' pushes: one with content, one a copy of another, and two of them compacted.
"""

import json
import shutil
from pathlib import Path

import pytest

FORMAT = Path(__file__).parent.parent / "formats/v1/fleet"
EXPECTED = json.loads((FORMAT / "expected.json").read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def old_files(fleet):
    shutil.copytree(FORMAT / "target", fleet.target)


def test_version_1_opens_whole_and_survives_compaction(fleet):
    for _ in range(2):
        assert fleet.usage("host,user,agent")["rows"] == EXPECTED["by_host"]
        for view, rows in EXPECTED["views"].items():
            columns = ", ".join(rows["columns"])
            found = fleet.sql(f"SELECT {columns} FROM {view} ORDER BY key")
            assert [list(row.values()) for row in found] == rows["rows"]
        fleet.compact()


def test_what_is_pushed_today_folds_with_version_1(fleet, fixture_case):
    before = fleet.totals()
    assert fleet.push(fixture_case("claude_code-forked-copy").home, host="new")["usage"]
    after = fleet.totals()
    assert after | {"cost_usd": None} == before | {"cost_usd": None}
