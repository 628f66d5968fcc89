"""Claude Desktop's local agent mode: a Claude Code transcript, and an audit log of the same."""

import os
from collections.abc import Iterator

from agentwake.agents.agent import Agent
from agentwake.agents.claude_code import ClaudeCode
from agentwake.agents.finder import Finder, Source
from agentwake.agents.reading import Reading
from agentwake.model import AnyEvent


class ClaudeDesktop(Agent):
    name = "claude_desktop"
    title = "Claude Desktop"
    aliases = ("cowork",)
    provider = "anthropic"
    locations = (
        "<app>/Claude/local-agent-mode-sessions",
        "<local>/Packages/Claude_*/LocalCache/Roaming/Claude/local-agent-mode-sessions",
    )
    knows = ("prompts", "responses", "tools", "results", "times", "models", "tokens")
    version = ClaudeCode.version

    def sources(self, root: str, finder: Finder) -> Iterator[Source]:
        for pattern in ("*/*/local_*", "*/*/agent/local_*"):
            for folder in finder.paths(root, pattern):
                if not folder.endswith(".json"):
                    yield from _session_sources(folder, finder)

    def read(self, reading: Reading) -> Iterator[AnyEvent]:
        from agentwake.agents.claude_desktop.session import events

        return events(reading)


def _session_sources(folder: str, finder: Finder) -> Iterator[Source]:
    """The rest of the folder is the person's working files."""
    transcripts = ClaudeCode().sources(os.path.join(folder, ".claude", "projects"), finder)
    sources = [*(file.ranked(1) for file in transcripts), *finder.files(folder, "audit.jsonl")]
    metadata = list(filter(None, [finder.file(f"{folder}.json")]))
    return (source.including(metadata) for source in sources)
