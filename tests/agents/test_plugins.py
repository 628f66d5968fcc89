"""The example in the manual, installed as a package is and run in a process of its own."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/plugins.md").read_text("utf-8")


def example(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[1]


@pytest.fixture
def site(tmp_path, own_home):
    project = tomllib.loads(example("toml"))["project"]
    [(group, entries)] = project["entry-points"].items()
    [(name, target)] = entries.items()
    info = tmp_path / "agentwake_quill-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    (info / "entry_points.txt").write_text(f"[{group}]\n{name} = {target}\n")
    (tmp_path / "agentwake_quill.py").write_text(example("python"))
    (own_home / ".quill/sessions").mkdir(parents=True)
    (own_home / ".quill/sessions/7f3a.jsonl").write_text(example("jsonl"))
    return tmp_path


def run(site, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "agentwake", *arguments, "--json"],
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
        check=True,
    )


def test_the_example_is_counted_and_priced(site):
    [row] = json.loads(run(site, "usage", "--agent", "quill", "--by", "project").stdout)["rows"]
    assert (row["project"], row["user_messages"], row["tool_calls"]) == ("shop", 1, 1)
    assert (row["input_tokens"], row["output_tokens"]) == (1200, 40)
    assert row["cost_usd"] > 0


def test_the_example_has_text(site):
    assert json.loads(run(site, "search", "pytest").stdout)["session_id"] == "7f3a"


def test_a_broken_plugin_is_left_out_with_a_warning(site):
    (site / "agentwake_quill.py").write_text("import a_missing_module")
    result = run(site, "usage")
    assert json.loads(result.stdout)["totals"]["sessions"] == 0
    assert "plugin agentwake_quill:Quill is left out" in result.stderr
