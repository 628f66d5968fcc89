"""Cline, and Roo Code and Kilo Code, which began as copies of it and keep its task folders."""

import os
from collections.abc import Iterator
from typing import ClassVar

from agentwake.agents.agent import Agent
from agentwake.agents.cline.sources import (
    MESSAGES_SUFFIX,
    moved_storage,
    session_sources,
    task_sources,
)
from agentwake.agents.editors import in_editors
from agentwake.agents.finder import Finder, Source
from agentwake.agents.opencode import Opencode
from agentwake.agents.opencode.sources import database_sources
from agentwake.agents.reading import Reading
from agentwake.model import AnyEvent


class Cline(Agent):
    name = "cline"
    title = "Cline"
    locations = (
        "~/.cline/data/{sessions,tasks}",
        "$CLINE_DIR/data/{sessions,tasks}",
        "$CLINE_DATA_DIR/{sessions,tasks}",
        "$CLINE_SESSION_DATA_DIR",
        *in_editors("globalStorage/saoudrizwan.claude-dev/tasks"),
    )
    knows = ("prompts", "responses", "tools", "results", "times", "models", "tokens", "cost")
    checked_on_real_files = True

    def sources(self, root: str, finder: Finder) -> Iterator[Source]:
        if os.path.basename(root) == "tasks":
            return task_sources(root, finder)
        return session_sources(root, finder)

    def read(self, reading: Reading) -> Iterator[AnyEvent]:
        from agentwake.agents.cline.session import SessionFile
        from agentwake.agents.cline.task import Task

        if reading.source.path.lower().endswith(MESSAGES_SUFFIX):
            return SessionFile(reading).events()
        return Task(reading, is_roo=False).events()


class RooCode(Agent):
    name = "roo_code"
    title = "Roo Code"
    aliases: ClassVar[tuple[str, ...]] = ("roo", "zoo_code")
    locations: ClassVar[tuple[str, ...]] = (
        *in_editors("globalStorage/{rooveterinaryinc.roo-cline,zoocodeorganization.zoo-code}"),
        "~/.vscode-mock/global-storage",
    )
    knows = Cline.knows

    def sources(self, root: str, finder: Finder) -> Iterator[Source]:
        for storage in (root, *moved_storage(root, finder)):
            yield from task_sources(os.path.join(storage, "tasks"), finder)

    def read(self, reading: Reading) -> Iterator[AnyEvent]:
        from agentwake.agents.cline.task import Task

        return Task(reading, is_roo=True).events()


class KiloCode(RooCode):
    """Release 7 moved to opencode's database."""

    name = "kilo_code"
    title = "Kilo Code"
    aliases = ("kilo",)
    locations = (
        *in_editors("globalStorage/kilocode.kilo-code"),
        "~/.local/share/kilo",
        "$XDG_DATA_HOME/kilo",
        "$KILO_DB",
    )

    def sources(self, root: str, finder: Finder) -> Iterator[Source]:
        yield from super().sources(root, finder)
        yield from database_sources(root, finder, "kilo")

    def read(self, reading: Reading) -> Iterator[AnyEvent]:
        return Opencode().read(reading) if reading.source.part else super().read(reading)
