"""What a rule found."""

from typing import Literal, get_args

from msgspec import Struct

from agentwake.model import Outcome

Level = Literal["informational", "low", "medium", "high", "critical"]
#: Sigma's levels, from the least to the most severe.
LEVELS: tuple[Level, ...] = get_args(Level)


class Finding(Struct, kw_only=True):
    #: The same on every run and machine, and while the session grows.
    id: str
    rule: str
    title: str
    level: Level
    session_id: str
    agent: str
    user: str
    project: str | None
    #: Of the last event that the rule needed, or the nearest recorded before it.
    time: int | None
    #: How that call ended. `None` if it is no call, or its result was not recorded.
    outcome: Outcome | None
    #: Scrubbed, a line for each step. Empty if it was not asked for, or the transcript is gone.
    evidence: str
    #: What to do about it.
    advice: str
    tags: tuple[str, ...]

    def reaches(self, level: Level) -> bool:
        return LEVELS.index(self.level) >= LEVELS.index(level)


class Verdict(Struct, array_like=True):
    """A finding as the ledger keeps it, without text."""

    rule: str
    #: The key of the last event that the rule needed.
    key: str
    time: int | None
    outcome: Outcome | None
