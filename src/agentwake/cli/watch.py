import sys
from collections.abc import Sequence
from datetime import tzinfo
from typing import TYPE_CHECKING

import click
from msgspec import Struct

from agentwake.cli.findings import document, whereabouts
from agentwake.cli.output import inert, one_line, warn, write_json
from agentwake.cli.output_file import OUTPUT_PATH, STDOUT, write_stdout
from agentwake.cli.scope import Scope, with_scope
from agentwake.cli.tracing import backend_at, endpoint_for, load_tracer, trace_options
from agentwake.detect import LEVELS, Finding, Level, configured
from agentwake.detect.rules import load_rules
from agentwake.history import History
from agentwake.model import SECOND

if TYPE_CHECKING:
    from agentwake.traces.destinations import Destination
    from agentwake.traces.endpoint import Endpoint
    from agentwake.traces.tracer import TracePer
    from agentwake.watch.loop import Job
    from agentwake.watch.stopping import Stopper

# The loop does the waiting between attempts, so that other jobs go on meanwhile.
_PATIENCE_SECONDS = 1
_SECONDS = click.FloatRange(0.05, 86400)


@click.command("watch")
@trace_options
@click.option(
    "--output",
    metavar="PATH",
    type=OUTPUT_PATH,
    help="Append traces to this file as OTLP JSON Lines, instead of sending them.",
)
@click.option("--no-traces", is_flag=True, help="Send no traces, even if an endpoint is set.")
@click.option(
    "--findings",
    type=click.Choice(["stdout", "otlp", "off"], case_sensitive=False),
    default="stdout",
    help="Where to report new findings. Default: stdout.",
)
@click.option(
    "--level",
    metavar="LEVEL",
    type=click.Choice(LEVELS, case_sensitive=False),
    help="The least level of finding to report. Default: low; with --json or otlp, all.",
)
@click.option("--json", "as_json", is_flag=True, help="Write each finding as a line of JSON.")
@click.option("--logs-endpoint", metavar="URL", help="The full logs URL, for --findings otlp.")
@click.option("--push", metavar="TARGET", help="Keep this fleet target up to date.")
@click.option(
    "--push-interval",
    metavar="SECONDS",
    type=_SECONDS,
    default=900,
    help="The least time between pushes. Default: 900.",
)
@click.option(
    "--interval",
    metavar="SECONDS",
    type=_SECONDS,
    default=3,
    help="The time between looks at the history. Default: 3.",
)
@with_scope
def command(
    scope: Scope,
    endpoint: str | None,
    trace_per: "TracePer | None",
    output: str | None,
    no_traces: bool,
    findings: str,
    level: Level | None,
    as_json: bool,
    logs_endpoint: str | None,
    push: str | None,
    push_interval: float,
    interval: float,
    include_content: bool,
    service_name: str | None,
) -> None:
    """Keep exporting, detecting and pushing as agents work.

    Each span and each finding goes out once, across restarts. Traces are sent if an endpoint is
    given. No text leaves, not even a finding's evidence, unless --include-content is given.
    """
    from agentwake.watch.loop import keep_up
    from agentwake.watch.stopping import Stopper

    scope.require_store("watch")
    destination = None if no_traces else _destination(endpoint, output, include_content)
    logs = _logs_endpoint(logs_endpoint, endpoint) if findings == "otlp" else None
    if not (destination or push) and findings == "off":
        raise click.UsageError("there is nothing to do: give --endpoint, --findings or --push")
    stopper = Stopper()
    with stopper.listening(), scope.history() as history:
        make, jobs = _Jobs(scope, history, stopper, include_content, service_name), []
        if destination:
            jobs.append(make.traces(destination, trace_per or "turn"))
        if findings != "off":
            jobs.append(make.findings(logs, level, as_json))
        if push:
            jobs.append(make.push(push, push_interval))
        warn(f"watching: {', '.join(job.name for job in jobs)}", "note")
        keep_up(history, scope.selection, jobs, interval, stopper, warn)


def _destination(
    endpoint: str | None, output: str | None, has_content: bool
) -> "Destination | None":
    from agentwake.traces.destinations import Lines, appending_to

    if endpoint and output:
        raise click.UsageError("give --endpoint or --output, not both")
    if output == STDOUT:
        return Lines("stdout", write_stdout)
    if output:
        return appending_to(output, has_content=has_content)
    return backend_at(endpoint, _PATIENCE_SECONDS)


def _logs_endpoint(url: str | None, traces_url: str | None) -> "Endpoint":
    if not url and traces_url and traces_url.endswith("/v1/traces"):
        url = traces_url.removesuffix("traces") + "logs"
    if endpoint := endpoint_for("logs", url):
        return endpoint
    raise click.UsageError("--logs-endpoint URL is required for --findings otlp")


class _Jobs(Struct):
    """A mistake in a job's settings shows here, and ends the command."""

    scope: Scope
    history: History
    stopper: "Stopper"
    include_content: bool
    service_name: str | None

    def traces(self, destination: "Destination", trace_per: "TracePer") -> "Job":
        from agentwake.traces.outbox import Outbox
        from agentwake.watch.loop import Job

        scope, history = self.scope, self.history
        tracer = load_tracer(scope, history, trace_per, self.include_content, self.service_name)
        outbox = Outbox(history, destination, self.stopper.guard)

        def work() -> float | None:
            receipt = outbox.send(history.sessions(scope.selection, empty=True), tracer)
            if receipt.rejected:
                warn(receipt.rejection(destination.name))
            elif receipt.spans:
                warn(f"exported {receipt}", "note")
            return min(receipt.waiting) / SECOND if receipt.waiting else None

        return Job(f"traces to {destination.name}", work)

    def findings(self, logs: "Endpoint | None", level: Level | None, as_json: bool) -> "Job":
        from agentwake.traces.client import Client
        from agentwake.traces.resource import Resource
        from agentwake.watch.findings import Reporter, send_as_logs
        from agentwake.watch.loop import Job

        settings = self.scope.settings
        rules, silenced = configured(settings)
        if rules:
            load_rules(rules)
        client = Client(logs, warn, _PATIENCE_SECONDS) if logs else None
        resource = Resource.load(settings.host, self.service_name)

        def outlet(batch: Sequence[Finding]) -> None:
            if client is None:
                _print_findings(batch, self.scope.zone, as_json)
            elif rejected := send_as_logs(client, resource, batch):
                warn(f"{client.endpoint.name} rejected {rejected} of {len(batch)} finding(s)")

        reporter = Reporter(
            history=self.history,
            selection=self.scope.selection,
            rules=rules,
            silenced=silenced,
            level=level or ("informational" if as_json or logs else "low"),
            include_content=self.include_content,
            address=logs.url if logs else STDOUT,
            outlet=outlet,
            guard=self.stopper.guard,
        )
        return Job(f"findings to {logs.name if logs else 'stdout'}", reporter.report_new)

    def push(self, target: str, pause: float) -> "Job":
        from agentwake.fleet.push import push
        from agentwake.fleet.target import open_target
        from agentwake.watch.loop import Job

        scope, history, content = self.scope, self.history, self.include_content

        def work() -> None:
            pushed = push(history, scope.settings, target, scope.selection, include_content=content)
            if pushed.files:
                warn(f"pushed {pushed.rows.total()} row(s)", "note")

        return Job(f"pushes to {open_target(target).address}", work, pause)


def _print_findings(findings: Sequence[Finding], zone: tzinfo | None, as_json: bool) -> None:
    for finding in findings:
        if as_json:
            write_json(document(finding))
        else:
            heading = finding.level.upper(), one_line(finding.title), one_line(finding.rule)
            print(*heading, whereabouts(finding, zone), sep="  ")
            for line in inert(finding.evidence).splitlines():
                print(f"    {line}")
    sys.stdout.flush()
