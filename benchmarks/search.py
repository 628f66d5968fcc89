"""`search` and `archive` on 300 MB of history."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import AGENTWAKE, Figure, Run, check_totals, history, in_turns, measure


def run(workspace: Path) -> list[Figure]:
    folder = history(workspace, 300)
    with tempfile.TemporaryDirectory(dir=workspace) as scratch:

        def agentwake(*arguments: str) -> Run:
            return measure([AGENTWAKE, *arguments], folder / "home", AGENTWAKE_DATA_DIR=scratch)

        def searching(sessions: int, *arguments: str) -> Callable[[], Run]:
            def search() -> Run:
                result = agentwake("search", *arguments)
                listed = sum(
                    line[:1].isdigit() and line[4:5] == b"-" for line in result.stdout.splitlines()
                )
                assert listed == sessions, f"{arguments} listed {listed} sessions"
                return result

            return search

        check_totals(agentwake("usage", "--json").json["totals"], folder)
        searches = in_turns(
            {
                "a word that is nowhere": searching(0, "sandpiper"),
                "a rare phrase": searching(1, _rare_phrase(agentwake)),
                "a common word": searching(20, "session"),
            }
        )
        first, repeat = agentwake("archive", "--json"), agentwake("archive", "--json")
        assert (repeat.json["updated"], repeat.json["unchanged"]) == (0, first.json["updated"])
    return [
        *(Figure(f"search, {name}", run.seconds, "s", 1) for name, run in searches.items()),
        Figure("first archive", first.seconds, "s"),
        Figure("repeat archive", repeat.seconds, "s"),
        Figure("size of the archive", first.json["bytes"] / 1e6, "MB"),
    ]


def _rare_phrase(agentwake: Callable[..., Run]) -> str:
    """A few words from the middle of a prompt."""
    line = agentwake(
        "search", "--regex", r"(?:\w+ ){9}", "--role", "user", "--limit", "1", "--json"
    )
    return " ".join(json.loads(line.stdout.splitlines()[0])["snippet"].split()[1:7])
