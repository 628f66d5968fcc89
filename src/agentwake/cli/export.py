import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from agentwake.cli.output import inert, inert_json, warn
from agentwake.cli.progress import ProgressBar
from agentwake.cli.scope import Command, Scope, with_scope
from agentwake.errors import AgentwakeError
from agentwake.history import History

if TYPE_CHECKING:
    from agentwake.traces.destinations import Destination
    from agentwake.traces.endpoint import Endpoint
    from agentwake.traces.otlp import Signal
    from agentwake.traces.tracer import TracePer, Tracer

STDOUT = "-"
_PATIENCE_SECONDS = 120

_TRACE_OPTIONS = (
    click.option(
        "--endpoint",
        metavar="URL",
        help="The backend's full traces URL. Default: from the OTEL_EXPORTER_OTLP_* variables.",
    ),
    click.option(
        "--trace-per",
        type=click.Choice(["session", "turn"], case_sensitive=False),
        help="What one trace holds. Default: a turn for watch and --new-only, else a session.",
    ),
    click.option(
        "--include-content", is_flag=True, help="Include text and paths, less any secrets."
    ),
    click.option("--service-name", metavar="NAME", help="The resource's service.name."),
)


def trace_options(function: Command) -> Command:
    for option in reversed(_TRACE_OPTIONS):
        function = option(function)
    return function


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
    type=click.Path(dir_okay=False, readable=False, allow_dash=True),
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
    **shape: Any,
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
        _writer(output or STDOUT) as write,
        closing(ProgressBar("Exporting")) as bar,
    ):
        if output:
            is_added_to = new_only and output != STDOUT
            destination = appending_to(output) if is_added_to else Lines(output, write)
        assert destination
        trace_per = trace_per or ("turn" if new_only else "session")
        tracer = load_tracer(scope, history, trace_per, **shape)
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


def backend_at(url: str | None, patience: float) -> "Destination | None":
    from agentwake.traces.client import Client
    from agentwake.traces.destinations import Backend

    endpoint = endpoint_for("traces", url)
    return Backend(Client(endpoint, warn, patience)) if endpoint else None


def endpoint_for(signal: "Signal", url: str | None) -> "Endpoint | None":
    from agentwake.traces.endpoint import Endpoint

    try:
        return Endpoint.load(signal, url)
    except AgentwakeError as error:
        raise click.UsageError(str(error)) from error


def load_tracer(
    scope: Scope,
    history: History,
    trace_per: "TracePer",
    include_content: bool,
    service_name: str | None,
) -> "Tracer":
    from agentwake.pricing import Prices
    from agentwake.privacy.redaction import Redactor
    from agentwake.traces.endpoint import attribute_limit
    from agentwake.traces.resource import Resource
    from agentwake.traces.tracer import Tracer

    return Tracer(
        redactor=Redactor.load(include_content),
        prices=Prices.load(scope.settings, history),
        resource=Resource.load(scope.settings.host, service_name),
        trace_per=trace_per,
        period=scope.selection,
        limit=attribute_limit(),
    )


def write_stdout(data: bytes) -> None:
    sys.stdout.write(inert_json(data.decode()))
    sys.stdout.flush()


@contextmanager
def _writer(output: str) -> Iterator[Callable[[bytes], object]]:
    """The file is left as it is until there is something to write."""
    with ExitStack() as stack:

        @cache
        def opened() -> BinaryIO:
            path = Path(output).expanduser()
            path.parent.mkdir(parents=True, exist_ok=True)
            return stack.enter_context(path.open("wb"))

        yield write_stdout if output == STDOUT else lambda data: opened().write(data)
