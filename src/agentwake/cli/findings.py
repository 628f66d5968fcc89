"""A finding as `detect` and `watch` both write it."""

from datetime import UTC, datetime, tzinfo
from typing import Any

import msgspec

from agentwake.cli.output import one_line
from agentwake.cli.periods import clock
from agentwake.detect import Finding
from agentwake.model import SECOND

_OUTCOMES = {"ok": "ran", "failed": "ran and failed", "denied": "denied"}


def document(finding: Finding) -> dict[str, Any]:
    time = finding.time and datetime.fromtimestamp(finding.time / SECOND, UTC)
    return msgspec.structs.asdict(finding) | {"time": time, "project": _project(finding)}


def whereabouts(finding: Finding, zone: tzinfo | None) -> str:
    parts = (
        finding.time and clock(finding.time, zone),
        f"{finding.user}/{finding.agent}",
        _project(finding),
        _OUTCOMES.get(finding.outcome or ""),
        f"session {finding.session_id}",
        f"id {finding.id}",
    )
    return "  ".join(one_line(part) for part in parts if part)


def _project(finding: Finding) -> str | None:
    from agentwake.privacy.secrets import scrub

    return finding.project and scrub(finding.project)
