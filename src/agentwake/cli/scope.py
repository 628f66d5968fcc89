"""The options that commands share: whose history, which part of it, and which ledger."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import tzinfo
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Any

import click
from msgspec import Struct

from agentwake.agents.homes import Home, local_homes
from agentwake.agents.registry import agent_named, all_agents
from agentwake.cli.output import warn
from agentwake.cli.periods import boundary, zone_named
from agentwake.cli.progress import ProgressBar
from agentwake.errors import AgentwakeError
from agentwake.history import History
from agentwake.ledger.refresh import Survey
from agentwake.model import Selection
from agentwake.settings import Settings, default_store

Command = Callable[..., None]

_MAX_WARNINGS = 5
_LONG_READ_BYTES = 50 << 20
_ROOT_VARIABLES = {
    "claude_code": "AGENT_SESSION_OTEL_CLAUDE_CODE_HOME",
    "codex_cli": "AGENT_SESSION_OTEL_CODEX_HOME",
}


class Scope(Struct):
    settings: Settings
    selection: Selection
    #: `None` is the local zone.
    zone: tzinfo | None
    homes: list[Home] | None
    roots: dict[str, tuple[str, ...]]
    store: Path | None

    @contextmanager
    def history(
        self, *, warnings: bool = True, refresh: bool = True, for_prices: bool = False
    ) -> Iterator[History]:
        """The history, freshly refreshed, with a warning for each file that was just found bad."""
        bar = ProgressBar("Reading history")

        def progress(done: int, total: int) -> None:
            bar(done, total)
            # The price list is slow to load, and a long read has a core to spare at its start.
            if for_prices and total > _LONG_READ_BYTES:
                import_module("agentwake.pricing.price_list")

        with (
            closing(bar),
            History(
                self.homes, store=self.store, roots=self.roots, parallel=True, progress=progress
            ) as history,
        ):
            surveys = history.refresh(self.selection) if refresh else []
            if warnings:
                warn_of_problems(surveys)
            yield history

    def require_store(self, purpose: str) -> Path:
        if self.store is None:
            raise click.UsageError(
                f"{purpose} needs a ledger that lasts: name one with --store PATH"
            )
        return self.store

    def say_where_looked(self) -> None:
        """For a command that found nothing."""
        homes = [home.path for home in self.homes or [Home.own()]]
        places = ", ".join(homes + [root for roots in self.roots.values() for root in roots])
        agents = ", ".join(self.selection.agents) or f"{len(all_agents())} agents"
        narrowed = "" if self.selection == Selection(agents=self.selection.agents) else " matching"
        advice = "`agentwake doctor` names the folders"
        warn(f"no{narrowed} history found. Looked in {places} for {agents}; {advice}.", "note")


def warn_of_problems(surveys: list[Survey]) -> None:
    found = [item for survey in surveys for item in survey.passed_over.items()]
    found += [
        (path, problem.cause + (f" (line {problem.first_line})" if problem.first_line else ""))
        for survey in surveys
        for path, problem in survey.problems
        if problem.kind != "unknown" and not problem.is_passing
    ]
    for path, cause in found[:_MAX_WARNINGS]:
        warn(f"{os.path.basename(path)}: {cause}")
    if found:
        more = f"{len(found) - _MAX_WARNINGS} more; " if len(found) > _MAX_WARNINGS else ""
        warn(f"{more}all else was read. `agentwake doctor` has the details.", "note")


def agent_names(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    names = [name.strip() for item in given for name in item.split(",")]
    try:
        return () if "all" in names else tuple(agent_named(name).name for name in names)
    except AgentwakeError as error:
        raise click.BadParameter(str(error)) from None


_SELECTION_OPTIONS = (
    click.option(
        "--agent",
        "--vendor",
        "agents",
        metavar="NAME",
        multiple=True,
        callback=agent_names,
        shell_complete=lambda _, __, start: [n for n in all_agents() if n.startswith(start)],
        help="Only this agent. Repeatable.",
    ),
    click.option("--since", metavar="WHEN", help="From this date or time; or today, 7d, 12h."),
    click.option("--until", metavar="WHEN", help="Through this date, or up to this time."),
    click.option("--project", metavar="NAME", help="Only this project, by name or folder."),
    click.option(
        "--session-id",
        "session_ids",
        metavar="ID",
        multiple=True,
        help="Only sessions whose id contains this. Repeatable.",
    ),
    click.option(
        "--timezone",
        metavar="ZONE",
        envvar="AGENTWAKE_TIMEZONE",
        help="The zone of days and times, such as UTC. Default: the local one.",
    ),
    click.option("--verbose", is_flag=True, expose_value=False, help="Show an error's traceback."),
)
_SOURCE_OPTIONS = (
    click.option(
        "--home",
        "homes",
        metavar="DIR",
        multiple=True,
        type=click.Path(file_okay=False, readable=False),
        help="Read this home folder instead of your own. Repeatable.",
    ),
    click.option("--all-users", is_flag=True, help="Read every home folder on this machine."),
    *(
        click.option(
            flag,
            metavar="DIR",
            multiple=True,
            type=click.Path(readable=False),
            help=f"Look for {title} transcripts here instead. Repeatable.",
        )
        for flag, title in (("--claude-code-root", "Claude Code"), ("--codex-root", "Codex"))
    ),
    click.option(
        "--store",
        type=click.Path(dir_okay=False, readable=False, path_type=Path),
        envvar="AGENTWAKE_STORE",
        metavar="PATH",
        help="The ledger's file. With --home or a root, none is kept unless this is given.",
    ),
    click.option("--no-store", is_flag=True, envvar="AGENTWAKE_NO_STORE", help="Keep no ledger."),
)


def with_scope(function: Command) -> Command:
    """Add the shared options, and pass them to the command as its first argument, a `Scope`."""
    return _with_options(function, (*_SOURCE_OPTIONS, *_SELECTION_OPTIONS))


def with_selection(function: Command) -> Command:
    """As `with_scope`, for a command that reads no local history."""
    return _with_options(function, _SELECTION_OPTIONS)


def _with_options(function: Command, options: tuple[Callable[[Command], Command], ...]) -> Command:
    @wraps(function)
    def scoped(**values: Any) -> None:
        function(_take_scope(values), **values)

    decorated: Command = scoped
    for option in reversed(options):
        decorated = option(decorated)
    # Help lists a command's own options first.
    parameters = decorated.__click_params__  # type: ignore[attr-defined]
    parameters[:] = parameters[-len(options) :] + parameters[: -len(options)]
    return decorated


def _take_scope(values: dict[str, Any]) -> Scope:
    settings: Settings = click.get_current_context().obj
    zone = zone_named(values.pop("timezone"))
    selection = Selection(
        agents=values.pop("agents"),
        session_ids=values.pop("session_ids"),
        project=values.pop("project"),
        since=boundary(values.pop("since"), zone, "--since"),
        until=boundary(values.pop("until"), zone, "--until"),
    )
    if (project := selection.project) and project.startswith((".", "~")):
        from msgspec.structs import replace

        selection = replace(selection, project=os.path.abspath(os.path.expanduser(project)))
    named = [Home.at(path) for path in values.pop("homes", ())]
    for home in named:
        if not os.path.exists(home.path):
            warn(f"{home.path}: no such folder")
    homes = named + local_homes() if values.pop("all_users", False) else named
    roots = {
        "claude_code": values.pop("claude_code_root", ()),
        "codex_cli": values.pop("codex_root", ()),
    }
    for agent, variable in _ROOT_VARIABLES.items():
        if not (homes or roots[agent]) and (root := os.environ.get(variable)):
            roots[agent] = (root,)
    roots = {agent: folders for agent, folders in roots.items() if folders}
    store = values.pop("store", None)
    if values.pop("no_store", False):
        store = None
    elif store is None and not (named or roots):
        store = Path(settings.get("store", str, "") or default_store())
    return Scope(settings, selection, zone, homes or None, roots, store and store.expanduser())
