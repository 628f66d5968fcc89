"""Running and measuring commands, each in a scratch home of its own."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

AGENTWAKE = str(Path(sys.executable).with_name("agentwake"))
_USUAL_MAKER = str(Path(__file__).resolve().parents[2] / "shared/tools/make_history.py")


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    #: The most that it should be, or with `at_least` the least.
    goal: float | None = None
    at_least: bool = False

    @property
    def is_met(self) -> bool:
        if self.goal is None:
            return True
        return self.value >= self.goal if self.at_least else self.value <= self.goal


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    #: Of the largest process.
    megabytes: float
    stdout: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)


def environment(home: Path) -> dict[str, str]:
    return {
        "HOME": str(home),
        "PATH": os.environ["PATH"],
        "USER": "dev",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "NO_COLOR": "1",
        "DO_NOT_TRACK": "1",
        "TOKSCALE_PRICING_CACHE_ONLY": "1",
    }


def measure(command: Sequence[str | Path], home: Path, **variables: str) -> Run:
    """Run a command to its end with `home` as its home folder. It must succeed."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        env = environment(home) | variables
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, cwd=home, env=env
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"{command} failed: {errors.read().decode(errors='replace')}")
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return Run(seconds, usage.ru_utime + usage.ru_stime, megabytes, output.read())


def in_turns(contenders: Mapping[str, Callable[[], Run]], rounds: int = 5) -> dict[str, Run]:
    """Each one's median run. Taking turns spreads the machine's moods over them all."""
    runs: dict[str, list[Run]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            runs[name].append(contender())
    return {name: statistics.median_low(taken) for name, taken in runs.items()}


def history(workspace: Path, megabytes: int) -> Path:
    """A folder with `home/` and `truth.json`, made once by the program in `$HISTORY_MAKER`."""
    folder = workspace / f"history-{megabytes}"
    if not (folder / "truth.json").exists():
        if not os.path.exists(maker := os.environ.get("HISTORY_MAKER", _USUAL_MAKER)):
            raise SystemExit("Set HISTORY_MAKER to the path of make_history.py.")
        shutil.rmtree(folder, ignore_errors=True)
        command = [sys.executable, maker, str(folder), "--megabytes", str(megabytes)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return folder


def peer(workspace: Path, name: str) -> str:
    """A peer's program, which `benchmarks/install_peers.sh` puts in the workspace."""
    path = workspace / "peers" / "bin" / name
    if not path.exists():
        raise SystemExit(f"{name} is missing: run benchmarks/install_peers.sh {workspace}")
    return str(path)


def check_totals(totals: Mapping[str, int | None], folder: Path) -> None:
    """A time counts only if the answer is right."""
    truth = json.loads((folder / "truth.json").read_text())["totals"]
    wrong = {key: (totals[key], truth[key]) for key in truth if (totals[key] or 0) != truth[key]}
    if wrong:
        raise AssertionError(f"wrong totals (found, true): {wrong}")
