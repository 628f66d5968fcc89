"""Sigma rules over every agent's history."""

import os

import msgspec

from agentwake.detect.finding import LEVELS, Finding, Level
from agentwake.detect.search import findings, findings_in, verdicts
from agentwake.settings import Settings

__all__ = [
    "LEVELS",
    "Finding",
    "Level",
    "configured",
    "findings",
    "findings_in",
    "verdicts",
]


class _Table(msgspec.Struct):
    rules: str | list[str] = []
    silence: str | list[str] = []


def configured(settings: Settings) -> tuple[list[str], list[str]]:
    """The `rules` and `silenced` that `agentwake detect` would use without flags."""
    table = settings.get("detect", _Table, _Table())
    rules, silence = ([v] if isinstance(v, str) else v for v in (table.rules, table.silence))
    if folders := os.environ.get("AGENTWAKE_DETECT_RULES"):
        rules = folders.split(os.pathsep)
    return rules, os.environ.get("AGENTWAKE_DETECT_SILENCE", "").split() or silence
