"""The sensor's grid of what was found."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from agentwake.adr.schemas.agent_event_schema import AgentEvent

_HEADINGS = ("Source", "Conversations", "Messages", "Tool Usage")


class Summary:
    def __init__(self) -> None:
        self._counts: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])

    def __bool__(self) -> bool:
        return bool(self._counts)

    def over(self, events: Iterable[AgentEvent]) -> Iterator[AgentEvent]:
        for event in events:
            counts = self._counts[event.source.upper()]
            counts[0] += not event.chunk_sequence
            counts[1] += len(event.chat_history)
            counts[2] += sum(len(message.tools) for message in event.chat_history)
            yield event

    def __str__(self) -> str:
        from rich import box
        from rich.console import Console
        from rich.table import Column, Table

        if not self._counts:
            return "No logs found!"
        numbers = (Column(heading, justify="right") for heading in _HEADINGS[1:])
        table = Table(_HEADINGS[0], *numbers, box=box.ASCII_DOUBLE_HEAD, show_lines=True)
        for source, counts in sorted(self._counts.items()):
            table.add_row(source, *map(str, counts))
        console = Console(color_system=None, markup=False, width=120)
        with console.capture() as captured:
            console.print(table)
        return captured.get().rstrip()
