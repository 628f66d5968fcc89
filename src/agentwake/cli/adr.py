import sys
import time
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec import structs

from agentwake.cli.output import inert, write_json
from agentwake.cli.scope import Scope, agent_names, with_scope
from agentwake.history import History
from agentwake.version import __version__

if TYPE_CHECKING:
    from agentwake.adr import AgentEvent
    from agentwake.adr.files import Record


@click.command("adr")
@click.option(
    "--source",
    "sources",
    metavar="NAME",
    multiple=True,
    callback=agent_names,
    help="Only this source, such as claude or codex. Default: all.",
)
@click.option(
    "--output-format",
    type=click.Choice(["json", "jsonl"], case_sensitive=False),
    default="json",
    help="The batch file's format. Default: json.",
)
@click.option(
    "--output-dir",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Default: ./output, or ~/.cache/adr_sensor with --save-sessions.",
)
@click.option("--save-sessions", is_flag=True, help="A file for each new or changed session.")
@click.option("--no-save", is_flag=True, help="Only print the summary.")
@click.option(
    "--json",
    "--stdout",
    "as_json",
    is_flag=True,
    help="JSON lines on stdout, and no batch file. With --save-sessions, only what is new.",
)
@click.option("--all-history", is_flag=True, help="Lift the limit of 14 days, as --since does.")
@click.option("--user-id", metavar="NAME", help="The operator. Default: each home's account.")
@click.option("--resource", is_flag=True, help="Append CPU and memory use to resource.log.")
@click.option("--limit", type=int, hidden=True, expose_value=False)
@click.version_option(__version__, message="%(version)s")
@with_scope
def command(
    scope: Scope,
    sources: tuple[str, ...],
    output_format: str,
    output_dir: Path | None,
    save_sessions: bool,
    no_save: bool,
    as_json: bool,
    all_history: bool,
    user_id: str | None,
    resource: bool,
) -> None:
    """Write sessions as AgentEvent records, like adr-sensor.

    They hold prompts, replies and tool calls, less any secrets.
    """
    from agentwake.adr import files
    from agentwake.adr.dialects import source_named
    from agentwake.adr.logs import log_resource_use
    from agentwake.adr.summary import Summary

    started, summary = time.monotonic(), Summary()
    scope.selection = structs.replace(scope.selection, agents=scope.selection.agents + sources)
    folder = output_dir or (files.default_session_folder() if save_sessions else Path("output"))
    folder = folder.expanduser()
    saved: list[Path] = []
    with scope.history() as history:
        events = summary.over(_events(scope, history, all_history, user_id))
        if save_sessions and not no_save:
            records = _saved_if_new(events, folder, saved)
        else:
            records = (event.get_non_null_fields() for event in events)
        if not (as_json or no_save or save_sessions):
            batch = files.save_batch(records, folder, "agent_event_logs", output_format)
            saved += filter(None, [batch])
        for record in records:
            if as_json:
                write_json(record)
                sys.stdout.flush()
    if not as_json:
        print(summary)
        if saved and not save_sessions:
            print(f"Agent event logs saved to: {inert(str(saved[0]))}")
        elif save_sessions and not no_save:
            print(f"Saved {len(saved)} new or changed session file(s) in {inert(str(folder))}")
    if not summary:
        scope.say_where_looked()
    if resource:
        source = ",".join(map(source_named, sources)) or "all"
        log_resource_use(folder, source, time.monotonic() - started)


def _events(
    scope: Scope, history: History, all_history: bool, user_id: str | None
) -> Iterator["AgentEvent"]:
    from agentwake.adr.dialects import dialects
    from agentwake.adr.observer import is_worth_keeping
    from agentwake.adr.parsers.history_parser import DEFAULT_MAX_AGE_DAYS, HistoryParser

    selection = scope.selection
    is_chosen = selection.since or selection.until or selection.session_ids
    age = None if all_history or is_chosen else DEFAULT_MAX_AGE_DAYS
    for agent in dialects():
        if not selection.agents or agent in selection.agents:
            parser = HistoryParser(
                agent, lambda: nullcontext(history), age, user_id, scope.settings.host, selection
            )
            yield from filter(is_worth_keeping, parser.stream())


def _saved_if_new(
    events: Iterator["AgentEvent"], folder: Path, saved: list[Path]
) -> Iterator["Record"]:
    """A record is saved after it is passed on, so that one lost on the way comes again."""
    from agentwake.adr.files import SessionFiles

    session_files = SessionFiles(folder)
    for event in events:
        if session_files.lacks(event, record := event.get_non_null_fields()):
            yield record
            saved.append(session_files.save(event, record))
