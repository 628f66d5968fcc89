"""Claude Code: a JSON Lines transcript per session, and one per sub-agent."""

import os
from collections.abc import Iterator

from agentwake.agents.agent import Agent
from agentwake.agents.finder import Finder, Source
from agentwake.agents.reading import Reading
from agentwake.model import AnyEvent


class ClaudeCode(Agent):
    name = "claude_code"
    title = "Claude Code"
    aliases = ("claude",)
    writes_in_blocks = True
    provider = "anthropic"
    locations = (
        "~/.claude/projects",
        "~/.config/claude/projects",
        "$XDG_CONFIG_HOME/claude/projects",
        "$CLAUDE_CONFIG_DIR/projects",
    )
    knows = ("prompts", "responses", "tools", "results", "times", "models", "tokens", "cost")
    checked_on_real_files = True

    def sources(self, root: str, finder: Finder) -> Iterator[Source]:
        for source in finder.walk(root, ".jsonl", ".jsonl.record"):
            # A workflow's journal lies among the transcripts but is not one.
            if not source.path.endswith(os.sep + "journal.jsonl"):
                yield source

    def read(self, reading: Reading) -> Iterator[AnyEvent]:
        from agentwake.agents.claude_code.transcript import Transcript

        return Transcript(reading).events()
