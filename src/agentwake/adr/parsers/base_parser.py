"""What a parser provides."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from agentwake.adr.schemas.agent_event_schema import AgentEvent


class BaseParser:
    """Implement `parse_all`; or implement `parse`, and name the files in `raw_log_paths`."""

    supported_sources: Sequence[str] = ()
    raw_log_paths: Iterable[str | os.PathLike[str]] = ()

    def parse_all(self) -> list[AgentEvent]:
        return [event for path in self.raw_log_paths for event in records_in(self, path)]

    def parse(self, raw_log_path: Any) -> AgentEvent | Iterable[AgentEvent] | None:
        raise NotImplementedError(f"{type(self).__name__} does not read single files")


def records_in(parser: BaseParser, path: str | os.PathLike[str]) -> Iterable[AgentEvent]:
    parsed = parser.parse(os.fspath(path))
    return [parsed] if isinstance(parsed, AgentEvent) else parsed or ()
