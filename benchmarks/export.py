"""`export --format json` on 300 MB of history, beside agent-session-otel."""

import json
import tempfile
from pathlib import Path

import msgspec

from benchmarks.harness import AGENTWAKE, Figure, Run, history, in_turns, measure, peer
from tests.traces.spans import assert_tokens


def run(workspace: Path) -> list[Figure]:
    folder = history(workspace, 300)
    with tempfile.TemporaryDirectory(dir=workspace) as scratch:

        def export(program: str, name: str, *options: str) -> Run:
            command = [program, "export", "--format", "json", "--output", f"{scratch}/{name}"]
            return measure([*command, *options], folder / "home", AGENTWAKE_DATA_DIR=scratch)

        measure([AGENTWAKE, "usage"], folder / "home", AGENTWAKE_DATA_DIR=scratch)
        contenders = {
            "first": lambda: export(AGENTWAKE, "first", "--no-store"),
            "repeat": lambda: export(AGENTWAKE, "repeat"),
            "peer": lambda: export(peer(workspace, "agent-session-otel"), "peer"),
        }
        runs = in_turns(contenders, rounds=3)
        truth = json.loads((folder / "truth.json").read_text())["totals"]
        for name in ("first", "repeat"):
            assert_tokens(msgspec.json.decode(Path(scratch, name).read_bytes())["spans"], truth)
    first, repeat, theirs = runs.values()
    return [
        Figure("export, with no ledger yet", first.seconds, "s"),
        Figure("export, with a ledger", repeat.seconds, "s"),
        Figure("agent-session-otel export", theirs.seconds, "s"),
        Figure("export with no ledger, faster by", theirs.seconds / first.seconds, "x", 10, True),
        Figure("export with a ledger, faster by", theirs.seconds / repeat.seconds, "x", 10, True),
        Figure("export, memory", max(first.megabytes, repeat.megabytes), "MB", 200),
    ]
