"""A session's course, drawn from the ledger alone, in a size that does not grow with it."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from agentwake.model import MAIN_THREAD, SECOND, Entry

COLUMNS = 160
#: Heights, in the drawing's own units.
PROMPT_LANE, COST_LANE, TOOL_LANE = 9, 34, 9
HEIGHT = PROMPT_LANE + COST_LANE + TOOL_LANE
IDLE = 300 * SECOND
_PAUSE = 20 * SECOND


class Timeline(NamedTuple):
    #: SVG path data, by what it shows.
    marks: dict[str, str]
    #: With pauses left out.
    active_seconds: float


def timeline(entries: list[Entry], weigh: Callable[[Entry], float]) -> Timeline:
    """Pauses shrink to a mark, so that a session resumed next week still shows its work."""
    times = sorted({entry.time for entry in entries})
    clock, pauses = dict.fromkeys(times[:1], 0), []
    for earlier, later in pairwise(times):
        is_pause = later - earlier > IDLE
        clock[later] = clock[earlier] + (_PAUSE if is_pause else later - earlier)
        if is_pause:
            pauses.append(clock[earlier] + _PAUSE // 2)
    length = max(clock.values(), default=0)

    def column(moment: int) -> int:
        return moment * (COLUMNS - 1) // length if length else 0

    columns: dict[str, set[int]] = defaultdict(set)
    own, delegated = [0.0] * COLUMNS, [0.0] * COLUMNS
    for entry in entries:
        at = column(clock[entry.time])
        if entry.kind == "prompt":
            columns["prompt"].add(at)
        elif entry.kind == "call":
            columns["failure" if entry.outcome in ("failed", "denied") else "call"].add(at)
        else:
            (own if entry.thread == MAIN_THREAD else delegated)[at] += weigh(entry)
    scale = (COST_LANE - 2) / (max(map(sum, zip(own, delegated, strict=True))) or 1)
    floor = PROMPT_LANE + COST_LANE
    marks = {
        "axis": f"M0 {floor}h{COLUMNS}v.8H0z",
        "pause": "".join(_box(at, HEIGHT, HEIGHT) for at in sorted(set(map(column, pauses)))),
        "prompt": "".join(_box(at, PROMPT_LANE - 2, 7) for at in sorted(columns["prompt"])),
        "own": "".join(_box(at, floor, cost * scale) for at, cost in enumerate(own) if cost),
        "delegated": "".join(
            _box(at, floor - own[at] * scale, cost * scale)
            for at, cost in enumerate(delegated)
            if cost
        ),
        **{
            kind: "".join(_box(at, HEIGHT, 7) for at in sorted(columns[kind]))
            for kind in ("call", "failure")
        },
    }
    return Timeline(marks, (length - len(pauses) * _PAUSE) / SECOND)


def _box(column: int, bottom: float, height: float) -> str:
    return f"M{column} {bottom:.1f}h.8v-{max(height, 0.8):.1f}h-.8z"
