"""Tool calls, each put together with its result."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from agentwake.model import AnyEvent, Outcome, ToolCall, ToolResult, ToolStep

# Behind a call that never got its result, later ones would pile up with their outputs.
_MAX_WAITING = 200


class Invocation(Struct):
    call: ToolCall
    result: ToolResult | None = None
    #: What the call's script ran.
    steps: list[ToolStep] = []

    @property
    def outcome(self) -> Outcome | None:
        return self.result.outcome if self.result else None

    @property
    def command(self) -> str | None:
        """The commands that really ran, where the agent recorded them; else those asked for."""
        return "\n".join(step.command for step in self.steps if step.command) or self.call.command

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(path for step in self.steps for path in step.paths) or self.call.paths


def invocations(events: Iterable[AnyEvent]) -> Iterator[Invocation]:
    """In the order of the calls, except that one which stays open for long is yielded late."""
    waiting: OrderedDict[str, Invocation] = OrderedDict()
    overdue: dict[str, Invocation] = {}
    for event in events:
        if type(event) is ToolCall:
            waiting[event.key] = Invocation(event)
        elif type(event) is ToolStep and event.call:
            if invocation := waiting.get(event.call) or overdue.get(event.call):
                invocation.steps.append(event)
        elif type(event) is ToolResult:
            if invocation := waiting.get(event.key) or overdue.get(event.key):
                invocation.result = event
            if late := overdue.pop(event.key, None):
                yield late
        while waiting and (next(iter(waiting.values())).result or len(waiting) > _MAX_WAITING):
            key, first = waiting.popitem(last=False)
            if first.result:
                yield first
            else:
                overdue[key] = first
    yield from overdue.values()
    yield from waiting.values()
