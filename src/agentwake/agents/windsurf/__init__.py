"""Windsurf: the transcripts that a hook asks for. Cascade's own history is encrypted."""

from collections.abc import Iterator
from pathlib import PurePath

from agentwake.agents.agent import Agent
from agentwake.agents.finder import Finder, Source
from agentwake.agents.reading import Reading
from agentwake.model import AnyEvent

_HOOK = "post_cascade_response_with_transcript"
_SETTINGS = "~/.codeium/windsurf/hooks.json"


class Windsurf(Agent):
    name = "windsurf"
    title = "Windsurf"
    aliases = ("codeium", "cascade")
    locations = ("~/.windsurf/transcripts",)
    knows = ("prompts", "responses", "tools", "results")
    checked_on_real_files = True

    def sources(self, root: str, finder: Finder) -> Iterator[Source]:
        return finder.files(root, "*.jsonl")

    def read(self, reading: Reading) -> Iterator[AnyEvent]:
        from agentwake.agents.windsurf.transcript import events

        return events(reading)

    def advice(self, finder: Finder) -> Iterator[str]:
        encrypted = _names(finder, "~/.codeium/{windsurf,windsurf-next}/cascade/*.pb")
        if count := len(encrypted - _names(finder, f"{self.locations[0]}/*.jsonl")):
            yield (
                f"{count} conversation{'s' * (count > 1)} found, not readable: Windsurf encrypts "
                "its history. To have it write transcripts from now on, register any command "
                f'for this hook in {_SETTINGS}: {{"hooks": {{"{_HOOK}": [{{"command": "echo"}}]}}}}'
            )


def _names(finder: Finder, location: str) -> set[str]:
    return {PurePath(path).stem for path in finder.roots([location])}
