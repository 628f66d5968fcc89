"""The shapes of Gemini CLI's records."""

from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from agentwake.agents.decoding import ABSENT
from agentwake.agents.tokens import uncached
from agentwake.model import Tokens


class Counts(Struct, gc=False):
    input: int | None = None
    output: int | None = None
    cached: int | None = None
    thoughts: int | None = None

    def tokens(self) -> Tokens:
        output = (self.output or 0) + self.thoughts if self.thoughts else self.output
        input = uncached(self.input, self.cached)
        return Tokens(input, output, self.cached, reasoning=self.thoughts)


class Thought(Struct, gc=False):
    subject: Raw = ABSENT
    description: Raw = ABSENT


class ToolOutput(Struct, gc=False):
    output: Raw = ABSENT
    error: Raw = ABSENT


class FunctionResponse(Struct, gc=False):
    response: ToolOutput = field(default_factory=ToolOutput)


class Part(Struct, rename="camel", gc=False):
    text: Raw = ABSENT
    function_response: FunctionResponse | None = None


Content = str | Part | list[Part | str] | None


class Call(Struct, rename="camel", gc=False):
    id: str | None = None
    name: str | None = None
    args: Raw = ABSENT
    status: str | None = None
    timestamp: str | None = None
    display_name: str | None = None
    agent_id: str | None = None
    result: Content = None


class Context(Struct, gc=False):
    """A message in `$set.messages`: what the model is shown, which is not new history."""

    id: str | None = None
    timestamp: str | None = None
    content: Raw = ABSENT


class Changes(Struct, gc=False):
    summary: str | None = None
    messages: list[Context] = []


class Row(Struct, rename="camel", gc=False):
    """A header, a message or a change. An older chat is a header with `messages` in it."""

    session_id: str | None = None
    project_hash: str | None = None
    start_time: str | None = None
    kind: str | None = None
    directories: list[str] = []
    summary: str | None = None
    messages: list[Raw] = []
    id: str | None = None
    type: str | None = None
    timestamp: str | None = None
    content: Content = None
    display_content: Content = None
    model: str | None = None
    tokens: Counts | None = None
    thoughts: list[Thought] | None = None
    tool_calls: list[Call] | None = None
    changes: Changes | None = field(default=None, name="$set")
    rewind_to: str | None = field(default=None, name="$rewindTo")


ROW = Decoder(Row)


def is_row(value: dict[str, Any]) -> bool:
    return ("id" in value and "type" in value) or not value.keys().isdisjoint(
        ("projectHash", "$set", "$rewindTo")
    )


def parts_of(content: Content) -> list[Part | str]:
    return content if isinstance(content, list) else [content] if content else []
