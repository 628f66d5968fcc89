from functools import partial

import click
from msgspec import Raw

from agentwake.agents.registry import all_agents
from agentwake.cli.output import inert, write_json
from agentwake.cli.scope import Scope, with_scope


@click.command("inspect")
@click.option("--json", "as_json", is_flag=True, help="Write each event as a line of JSON.")
@click.option("--limit", type=int, metavar="N", help="With --json, at most N events per session.")
@click.option(
    "--include-content",
    is_flag=True,
    help="Give text and paths in place of placeholders. Secrets are still scrubbed.",
)
@with_scope
def command(scope: Scope, as_json: bool, limit: int | None, include_content: bool) -> None:
    """List sessions, or their events, redacted."""
    from agentwake.inspection.events import event_lines
    from agentwake.inspection.summary import summary_lines
    from agentwake.privacy.redaction import Redactor

    with scope.history() as history:
        sessions = history.sessions(scope.selection, empty=True)
        sessions.sort(key=lambda session: (all_agents()[session.agent].vendor, session.id))
        if not sessions:
            if not as_json:
                print("No sessions found.")
            scope.say_where_looked()
        elif as_json:
            encode = partial(
                event_lines,
                selection=scope.selection,
                redactor=Redactor.load(include_content),
                limit=limit and max(limit, 0),
            )
            for events in history.map(encode, sessions):
                for event in events:
                    write_json(Raw(event))
        else:
            # A summary has no text placeholders, so it needs no key.
            redactor = Redactor(include_content=include_content)
            summarise = partial(summary_lines, selection=scope.selection, redactor=redactor)
            for lines in history.map(summarise, sessions):
                print(*(inert(line).replace("\n", " ") for line in lines), sep="\n", end="\n\n")
