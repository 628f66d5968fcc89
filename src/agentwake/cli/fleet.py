import sys
from typing import TYPE_CHECKING, Any

import click

from agentwake.cli.output import inert, warn, write_json
from agentwake.cli.results import QueryCommand, write_result
from agentwake.cli.scope import Command, Scope, with_scope, with_selection
from agentwake.cli.usage import grouping_options, render
from agentwake.usage.dimensions import DIMENSIONS, TOOL_DIMENSIONS
from agentwake.usage.wording import plural

if TYPE_CHECKING:
    from agentwake.fleet.engines import Engine

_MAX_NAMED_FILES = 20


def _target_options(function: Command) -> Command:
    function = click.option(
        "--endpoint",
        metavar="URL",
        help="An S3 server other than AWS. Default: $AWS_ENDPOINT_URL.",
    )(function)
    return click.argument("target")(function)


def _engine_options(function: Command) -> Command:
    function = click.option(
        "--master", metavar="URL", help="Spark's master, such as spark://host:7077."
    )(function)
    return click.option(
        "--engine",
        type=click.Choice(["duckdb", "spark"], case_sensitive=False),
        help="What runs the query. Default: spark with --master, else duckdb.",
    )(function)


_verbose = click.option(
    "--verbose", is_flag=True, expose_value=False, help="Show an error's traceback."
)


@click.group("fleet")
def command() -> None:
    """One answer across many machines.

    Each machine pushes to TARGET, a folder or s3://BUCKET/PREFIX. Whatever was pushed twice, or
    from two machines, counts once.
    """


@command.command("push")
@_target_options
@click.option("--include-content", is_flag=True, help="Include text and paths, less any secrets.")
@click.option("--resend", is_flag=True, help="Send everything again, as after a file was damaged.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON.")
@with_scope
def push_command(scope: Scope, target: str, as_json: bool, **options: Any) -> None:
    """Write what is new in this machine's history to TARGET.

    No text or full path leaves unless --include-content is given. A selected session is sent whole.
    """
    from agentwake.fleet.push import push

    with scope.history() as history:
        pushed = push(history, scope.settings, target, scope.selection, **options)
        is_empty = not pushed.files and not history.sessions(scope.selection)
    if as_json:
        write_json(pushed, indent=2)
    elif pushed.files:
        sessions = plural(pushed.rows["sessions"], "session")
        size = f"{plural(pushed.rows.total(), 'row')}, {_size(pushed.bytes)}"
        print(inert(f"Pushed {sessions} ({size}) from {pushed.host} to {pushed.target}."))
    else:
        print(inert(f"Nothing new to push from {pushed.host} to {pushed.target}."))
    if is_empty:
        scope.say_where_looked()
    elif scope.store is None:
        warn("with no ledger, each push sends everything; --store PATH keeps one.", "note")


@command.command("usage")
@grouping_options((*DIMENSIONS, "host", *TOOL_DIMENSIONS))
@_target_options
@_engine_options
@with_selection
def usage_command(
    scope: Scope,
    target: str,
    endpoint: str | None,
    by: tuple[str, ...],
    as_json: bool,
    as_csv: bool,
    **engine_options: str | None,
) -> None:
    """Count sessions, tokens and cost across TARGET."""
    from agentwake.fleet.target import open_target
    from agentwake.fleet.usage import summarise

    opened = open_target(target, endpoint)
    with _engine(**engine_options) as engine:
        summary, skipped = summarise(opened, engine, scope.selection, by, scope.zone)
    render(summary, as_json, as_csv, {"incomplete": bool(skipped), "skipped_files": list(skipped)})
    _warn_of_skipped(skipped, "the answer is incomplete")
    if not summary.rows and not skipped:
        warn(f"no matching history has been pushed to {opened.address}.", "note")


@command.command("sql", cls=QueryCommand)
@_target_options
@click.argument("query")
@click.option("--json", "as_json", is_flag=True, help="Write an array of objects.")
@click.option("--csv", "as_csv", is_flag=True, help="Write CSV.")
@_engine_options
@_verbose
def sql_command(
    target: str,
    endpoint: str | None,
    query: str,
    as_json: bool,
    as_csv: bool,
    **engine_options: str | None,
) -> None:
    """Run a query across TARGET.

    QUERY is one query in the engine's dialect, or - to read it from stdin. The views are sessions,
    prompts, usage, tool_calls and findings.

    \b
    agentwake fleet sql TARGET "SELECT host, sum(cost_usd) FROM usage GROUP BY 1"
    agentwake fleet sql TARGET "DESCRIBE usage"
    """
    from agentwake.fleet.query import run_query
    from agentwake.fleet.target import open_target

    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    if query == "-":
        query = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    opened = open_target(target, endpoint)
    with _engine(**engine_options) as engine:
        answer, skipped = run_query(opened, engine, query)
    write_result(*answer, as_json=as_json, as_csv=as_csv)
    _warn_of_skipped(skipped, "the answer is incomplete")


@command.command("compact")
@_target_options
@_verbose
def compact_command(target: str, endpoint: str | None) -> None:
    """Merge TARGET's small files, which makes queries faster.

    Pushes, queries and other compactions may run meanwhile.
    """
    from agentwake.fleet.compact import compact
    from agentwake.fleet.target import open_target

    done, skipped = compact(open_target(target, endpoint))
    before = f"{plural(done.files_merged, 'file')} ({_size(done.bytes_merged)})"
    after = f"{done.files_written:,} ({_size(done.bytes_written)})"
    print(f"Merged {before} into {after}." if done.files_merged else "Nothing to merge.")
    _warn_of_skipped(skipped, "compaction is incomplete")


def _engine(engine: str | None, master: str | None) -> "Engine":
    from agentwake.fleet.engines import DuckDB, Spark

    return Spark(master) if engine == "spark" or (master and not engine) else DuckDB()


def _warn_of_skipped(skipped: dict[str, str], consequence: str) -> None:
    for path, cause in list(skipped.items())[:_MAX_NAMED_FILES]:
        warn(f"{path}: {cause}")
    if skipped:
        warn(f"{consequence}: it leaves out {plural(len(skipped), 'file')}.")


def _size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"
