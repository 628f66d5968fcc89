"""What usage can be grouped by."""

from collections.abc import Callable
from datetime import date, datetime, timedelta, tzinfo
from functools import cache

from agentwake.model import SECOND, Tally

PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: (day - timedelta(days=day.weekday())).isoformat(),
    "month": lambda day: day.isoformat()[:7],
}
_PROPERTIES: dict[str, Callable[[Tally], str | None]] = {
    "agent": lambda tally: tally.session.agent,
    "model": lambda tally: tally.model,
    "project": lambda tally: tally.session.project,
    "branch": lambda tally: tally.branch,
    "session": lambda tally: tally.session.id,
    "user": lambda tally: tally.session.user,
    "subagent": lambda tally: tally.subagent or "main",
}
DIMENSIONS = (*PERIODS, *_PROPERTIES)
#: These group tool calls, which have outcomes and durations but no tokens.
TOOL_DIMENSIONS = ("tool", "mcp_server")


def labeller(dimension: str, zone: tzinfo | None) -> Callable[[Tally], str | None]:
    """A function that gives a tally's value in this dimension. A week is named by its Monday."""
    if dimension in ("project", "branch"):
        from agentwake.privacy.secrets import scrub

        # People choose these names, so one can hold a secret.
        return lambda tally: (name := _PROPERTIES[dimension](tally)) and scrub(name)
    if dimension in _PROPERTIES:
        return _PROPERTIES[dimension]

    @cache
    def period(time: int) -> str:
        return PERIODS[dimension](datetime.fromtimestamp(time // SECOND, zone).date())

    return lambda tally: period(tally.time)
