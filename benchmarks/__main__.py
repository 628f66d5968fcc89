"""Run the benchmarks: `python -m benchmarks WORKSPACE [NAME ...]`."""

import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import benchmarks

workspace = Path(sys.argv[1]).resolve()
workspace.mkdir(parents=True, exist_ok=True)
modules = (module.name for module in pkgutil.iter_modules(benchmarks.__path__))
for name in sys.argv[2:] or [name for name in modules if name != "__main__"]:
    if run := getattr(import_module(f"benchmarks.{name}"), "run", None):
        print(f"\n{name}", flush=True)
        for figure in run(workspace):
            goal = ""
            if figure.goal is not None:
                bound = "at least" if figure.at_least else "at most"
                goal = f"{bound} {figure.goal:g}: {'met' if figure.is_met else 'MISSED'}"
            print(f"  {figure.name:56}{figure.value:10.2f} {figure.unit:12}{goal}", flush=True)
