"""Running jobs whenever the history changes. One that fails holds up no other."""

import time
from collections.abc import Callable
from math import inf
from typing import NoReturn

from msgspec import Struct

from agentwake.errors import AgentwakeError
from agentwake.history import History
from agentwake.model import Selection
from agentwake.traces.failures import DeliveryError
from agentwake.watch.stopping import Stopper

#: Takes a message and its level.
Warn = Callable[[str, str], None]

_LONGEST_BACKOFF_SECONDS = 30


class Job(Struct):
    name: str
    #: Returns the Unix time at which to run again even if nothing changes, if there is one.
    work: Callable[[], float | None]
    #: The least seconds between two runs.
    pause: float = 0
    due: float = 0
    #: On the monotonic clock.
    resting_until: float = -inf
    failures: int = 0
    complaint: str = ""

    def run_if_due(self, warn: Warn) -> None:
        if time.time() < self.due or time.monotonic() < self.resting_until:
            return
        try:
            self.due, rest = self.work() or inf, self.pause
        except BrokenPipeError:
            raise
        except (AgentwakeError, OSError) as error:
            if str(error) != self.complaint:
                warn(f"{self.name}: {error}; will keep trying", "warning")
            self.failures, self.complaint = self.failures + 1, str(error)
            asked = error.retry_after if isinstance(error, DeliveryError) else 0
            rest = max(asked, min(self.failures, _LONGEST_BACKOFF_SECONDS))
        else:
            if self.failures:
                warn(f"{self.name}: working again", "note")
            self.failures, self.complaint = 0, ""
        self.resting_until = time.monotonic() + rest


def keep_up(
    history: History,
    selection: Selection,
    jobs: list[Job],
    interval: float,
    stopper: Stopper,
    warn: Warn,
) -> NoReturn:
    """An idle round costs one `stat` for each source."""

    def read() -> float:
        history.refresh(selection)
        return time.time()

    reader, revision = Job("reading history", read), history.revision()
    while True:
        for job in jobs:
            job.run_if_due(warn)
        stopper.check()
        time.sleep(interval)
        reader.run_if_due(warn)
        if revision != (revision := history.revision()):
            for job in jobs:
                job.due = 0
