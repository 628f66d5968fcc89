"""The built-in agents, and those that plugins add."""

import os
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module

from agentwake.agents.agent import Agent
from agentwake.errors import AgentwakeError

ENTRY_POINT_GROUP = "agentwake.agents"

_BUILT_IN = (
    "claude_code:ClaudeCode",
    "codex_cli:CodexCli",
    "copilot_cli:CopilotCli",
    "gemini_cli:GeminiCli",
    "claude_desktop:ClaudeDesktop",
    "vscode_copilot:VscodeCopilot",
    "windsurf:Windsurf",
    "opencode:Opencode",
    "cline:Cline",
    "cline:RooCode",
    "cline:KiloCode",
    "cursor:Cursor",
    "warp:Warp",
)


@cache
def all_agents() -> dict[str, Agent]:
    agents: list[Agent] = []
    for entry in _BUILT_IN:
        module, _, name = entry.partition(":")
        agents.append(getattr(import_module(f"agentwake.agents.{module}"), name)())
    known = {agent.name: agent for agent in agents}
    for plugin in _plugins():
        known.setdefault(plugin.name, plugin)
    return known


def agent_named(name: str) -> Agent:
    """By name or alias, in any letter case, with `-` for `_`."""
    wanted = name.lower().replace("-", "_")
    for agent in all_agents().values():
        if wanted == agent.name or wanted in agent.aliases:
            return agent
    raise AgentwakeError(f"no agent is called {name!r}; there are {', '.join(all_agents())}")


def _plugins() -> Iterator[Agent]:
    if not any(ENTRY_POINT_GROUP.encode() in text for text in _entry_point_files(sys.path)):
        return
    from importlib.metadata import entry_points

    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            plugin = entry_point.load()()
            if not (isinstance(plugin, Agent) and plugin.name and plugin.locations):
                raise TypeError("it is not an agentwake.Agent")
        except Exception as error:
            print(f"warning: plugin {entry_point.value} is left out: {error}", file=sys.stderr)
        else:
            yield plugin


def _entry_point_files(folders: Iterable[str]) -> Iterator[bytes]:
    """A quick look, because importing `importlib.metadata` takes a fifth of a repeat run."""
    for folder in filter(os.path.isdir, folders):
        for name in os.listdir(folder) if os.access(folder, os.R_OK) else ():
            path = os.path.join(folder, name, "entry_points.txt")
            if name.endswith("-info") and os.path.isfile(path):
                with open(path, "rb") as file:
                    yield file.read()
