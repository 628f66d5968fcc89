"""The table of agents, from what each declares."""

from typing import get_args

from agentwake import Agent
from agentwake.agents.agent import Knowable
from agentwake.agents.editors import in_editors
from agentwake.agents.registry import all_agents


def render() -> str:
    rows = [
        "| Agent | `--agent` | Locations | What can be known | Checked on |",
        "|---|---|---|---|---|",
    ]
    for agent in sorted(all_agents().values(), key=lambda agent: agent.title.lower()):
        if type(agent).__module__.startswith("agentwake."):
            cells = (
                agent.title,
                ", ".join(f"`{name}`" for name in (agent.name, *agent.aliases)),
                "<br>".join(f"`{location}`" for location in _locations(agent)),
                ", ".join(fact for fact in get_args(Knowable) if fact in agent.knows),
                "real files" if agent.checked_on_real_files else "documented shapes",
            )
            rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def _locations(agent: Agent) -> dict[str, None]:
    """With the many folders of editors under one name."""
    locations = agent.locations
    for editors in in_editors(""):
        locations = tuple(location.replace(editors, "<editor>/") for location in locations)
    return dict.fromkeys(locations)
