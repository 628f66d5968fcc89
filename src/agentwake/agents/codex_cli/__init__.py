"""Codex: a JSON Lines rollout per thread, shared by its CLI, editor extension and desktop app."""

from collections.abc import Iterator

from agentwake.agents.agent import Agent
from agentwake.agents.finder import Finder, Source
from agentwake.agents.reading import Reading
from agentwake.model import AnyEvent


class CodexCli(Agent):
    name = "codex_cli"
    title = "Codex"
    aliases = ("codex",)
    vendor = "codex"
    input_includes_cache = True
    provider = "openai"
    locations = (
        "~/.codex/{sessions,archived_sessions}",
        "$CODEX_HOME/{sessions,archived_sessions}",
    )
    knows = ("prompts", "responses", "tools", "results", "times", "models", "tokens")
    checked_on_real_files = True

    def sources(self, root: str, finder: Finder) -> Iterator[Source]:
        return finder.walk(root, ".jsonl", ".jsonl.zst")

    def read(self, reading: Reading) -> Iterator[AnyEvent]:
        from agentwake.agents.codex_cli.rollout import Rollout

        return Rollout(reading).events()
