"""What `export` and `watch` share: the shape of traces, and where they are sent."""

from typing import TYPE_CHECKING

import click

from agentwake.cli.output import warn
from agentwake.cli.scope import Command, Scope
from agentwake.errors import AgentwakeError
from agentwake.history import History

if TYPE_CHECKING:
    from agentwake.traces.destinations import Destination
    from agentwake.traces.endpoint import Endpoint
    from agentwake.traces.otlp import Signal
    from agentwake.traces.tracer import TracePer, Tracer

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
