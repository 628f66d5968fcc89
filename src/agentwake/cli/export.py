import sys
from contextlib import closing
from typing import TYPE_CHECKING

import click

from agentwake.cli.output import inert, warn
from agentwake.cli.output_file import OUTPUT_PATH, STDOUT, json_writer
from agentwake.cli.progress import ProgressBar
from agentwake.cli.scope import Scope, with_scope
from agentwake.cli.tracing import backend_at, load_tracer, trace_options
from agentwake.errors import AgentwakeError

if TYPE_CHECKING:
    from agentwake.traces.tracer import TracePer

_PATIENCE_SECONDS = 120


@click.command("export")
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", "otlp-json", "otlp"], case_sensitive=False),
    required=True,
    help="A plain JSON document, OTLP's JSON Lines, or OTLP over HTTP.",
)
@click.option(
    "--output",
    metavar="PATH",
    type=OUTPUT_PATH,
    help="The file for json and otlp-json, or - for stdout.",
)
@click.option(
    "--new-only", is_flag=True, help="Only settled spans that this destination has not had."
)
@trace_options
@with_scope
def command(
    scope: Scope,
    form: str,
    output: str | None,
    endpoint: str | None,
    new_only: bool,
    trace_per: "TracePer | None",
    include_content: bool,
    service_name: str | None,
) -> None:
    """Write or send sessions as OpenTelemetry traces.

    Text, arguments and paths are replaced by placeholders unless --include-content is given.
    """
    from agentwake.traces.delivery import send_all
    from agentwake.traces.destinations import Lines, appending_to
    from agentwake.traces.document import write_document
    from agentwake.traces.outbox import Outbox

    if new_only:
        scope.require_store("--new-only")
    if new_only and form == "json":
        raise click.UsageError("--new-only cannot add to a JSON document: use otlp-json or otlp")
    if form == "otlp":
        output = None
        if not (destination := backend_at(endpoint, _PATIENCE_SECONDS)):
            raise click.UsageError("--endpoint URL is required for --format otlp")
    elif not output:
        raise click.UsageError(f"--output PATH is required for --format {form} (- is stdout)")
    with (
        scope.history() as history,
        json_writer(output or STDOUT, has_content=include_content) as write,
        closing(ProgressBar("Exporting")) as bar,
    ):
        if output and new_only and output != STDOUT:
            destination = appending_to(output, has_content=include_content)
        elif output:
            destination = Lines(output, write)
        assert destination
        trace_per = trace_per or ("turn" if new_only else "session")
        tracer = load_tracer(scope, history, trace_per, include_content, service_name)
        sessions = history.sessions(scope.selection, empty=True)
        if form == "json":
            receipt = write_document(history, sessions, tracer, write, bar)
        elif new_only:
            receipt = Outbox(history, destination).send(sessions, tracer, bar)
        else:
            receipt = send_all(history, sessions, tracer, destination, bar)
    if receipt.rejected:
        raise AgentwakeError(receipt.rejection(destination.name))
    messages = sys.stderr if output == STDOUT else sys.stdout
    if receipt.spans or (new_only and sessions):
        name = "stdout" if output == STDOUT else inert(destination.name)
        print(f"Exported {receipt} to {name}", file=messages)
    else:
        print("No sessions found to export.", file=messages)
        scope.say_where_looked()
    if receipt.waiting:
        warn(f"{len(receipt.waiting)} session(s) have spans that are not settled yet", "note")
