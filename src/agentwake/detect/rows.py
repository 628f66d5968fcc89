"""A session's events as rows of neutral fields."""

from collections.abc import Iterable, Iterator

from agentwake.detect.fields import Row
from agentwake.model import AnyEvent, Session, ToolCall


class SessionRows:
    def __init__(self, session: Session) -> None:
        self.lost: set[str] = set()

    def of(self, events: Iterable[AnyEvent]) -> Iterator[Row]:
        for e in events:
            if type(e) is ToolCall:
                yield Row(
                    kind="call", key=e.key, time=e.time, inherited=e.inherited, text=e.command
                )

    def evidence(self, rows: list[Row]) -> str:
        from agentwake.privacy.secrets import scrub

        return "\n".join(scrub(row.text or "") for row in rows)
