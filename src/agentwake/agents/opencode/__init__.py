"""opencode: JSON files, and two generations of tables in SQLite. One home can hold all three."""

import os
from collections.abc import Iterator

from agentwake.agents.agent import Agent
from agentwake.agents.finder import Finder, Source
from agentwake.agents.opencode.sources import database_sources, file_sources
from agentwake.agents.reading import Reading
from agentwake.model import AnyEvent


class Opencode(Agent):
    name = "opencode"
    title = "opencode"
    locations = (
        "~/.local/share/opencode",
        "~/Library/Application Support/opencode",
        "$XDG_DATA_HOME/opencode",
        "$OPENCODE_DB",
    )
    knows = ("prompts", "responses", "tools", "results", "times", "models", "tokens", "cost")
    checked_on_real_files = True

    def sources(self, root: str, finder: Finder) -> Iterator[Source]:
        yield from database_sources(root, finder, "opencode")
        if os.path.isdir(root):
            yield from file_sources(root, finder)

    def read(self, reading: Reading) -> Iterator[AnyEvent]:
        from agentwake.agents.opencode.conversation import events

        return events(reading)
