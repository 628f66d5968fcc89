"""Homes with known totals: the fixtures, and every case below `$TEST_CORPUS` if that is set."""

import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

FIXTURES = Path(__file__).parent.parent / "fixtures"


class Case(NamedTuple):
    name: str
    home: Path
    truth: dict

    @classmethod
    def at(cls, folder):
        truth = json.loads((folder / "truth.json").read_text(encoding="utf-8"))
        return cls(folder.name, folder / "home", truth)

    @classmethod
    def named(cls, name):
        return cls.at(FIXTURES / name)

    def copied_to(self, folder):
        copy_home(self.home, folder / "home")
        return self._replace(home=folder / "home")

    def assert_totals(self, totals):
        """A true 0 may be reported as unknown."""
        expected = self.truth["totals"]
        assert {key: totals[key] or 0 for key in expected} == expected


def copy_home(source, target):
    """Merge a home into another, writable whatever the modes of the original."""
    for path in source.rglob("*"):
        if path.is_file():
            copy = target / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)


def _cases():
    truths = list(FIXTURES.glob("*/truth.json"))
    if corpus := os.environ.get("TEST_CORPUS"):
        truths += Path(corpus).glob("*/*/truth.json")
    cases = {truth.parent.name: Case.at(truth.parent) for truth in truths}
    return [cases[name] for name in sorted(cases)]


CASES = _cases()
