import shutil
import sys
from collections.abc import Callable, Sequence
from typing import Any

import click

from agentwake.cli.output import inert, write_csv, write_json, write_table
from agentwake.cli.scope import Command, Scope, with_scope
from agentwake.pricing import Prices
from agentwake.usage import wording
from agentwake.usage.dimensions import DIMENSIONS, TOOL_DIMENSIONS
from agentwake.usage.summary import Row, Summary, summarise

# What a narrow terminal does without, in turn.
_DISPENSABLE = ("assistant_messages", "tool_calls", "user_messages", "sessions")
_SPELLINGS = {"sub_agent": "subagent", "mcp": "mcp_server", "date": "day"}


def grouping_options(dimensions: Sequence[str]) -> Callable[[Command], Command]:
    """`--by`, `--json` and `--csv`."""

    def parse(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
        names = [n.strip().lower().replace("-", "_") for item in given for n in item.split(",")]
        names = [_SPELLINGS.get(name, name) for name in names if name]
        if unknown := [name for name in names if name not in dimensions]:
            raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(dimensions)}")
        return tuple(dict.fromkeys(names))

    def decorate(function: Command) -> Command:
        function = click.option("--csv", "as_csv", is_flag=True, help="Write CSV.")(function)
        function = click.option("--json", "as_json", is_flag=True, help="Write JSON.")(function)
        return click.option(
            "--by",
            metavar="LIST",
            multiple=True,
            default=["day"],
            callback=parse,
            shell_complete=lambda _, __, start: [
                start.rpartition(",")[0] + "," * ("," in start) + name
                for name in dimensions
                if name.startswith(start.rpartition(",")[2])
            ],
            help=f"Group by any of these, joined by commas: {', '.join(dimensions)}. Default: day.",
        )(function)

    return decorate


@click.command("usage")
@grouping_options((*DIMENSIONS, *TOOL_DIMENSIONS))
@with_scope
def command(scope: Scope, by: tuple[str, ...], as_json: bool, as_csv: bool) -> None:
    """Count sessions, tokens and cost.

    Input is uncached input, and output includes reasoning. By tool or MCP server, it gives calls,
    failures and time instead.
    """
    with scope.history(for_prices=True) as history:
        if set(by) & set(TOOL_DIMENSIONS):
            from agentwake.usage.tools import summarise_tools

            summary = summarise_tools(history, scope.selection, by, scope.zone)
        else:
            prices = Prices.load(scope.settings, history)
            summary = summarise(history, prices, scope.selection, by, scope.zone)
    render(summary, as_json, as_csv)
    if not summary.rows:
        scope.say_where_looked()


def render(summary: Summary, as_json: bool, as_csv: bool, extra: Row | None = None) -> None:
    """`extra` adds keys to the JSON form."""
    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    if as_json:
        document = {
            "totals": summary.totals,
            "rows": summary.rows,
            "unpriced_models": summary.unpriced_models,
            "agent_priced_models": summary.agent_priced_models,
        }
        write_json(document | (extra or {}), indent=2)
    elif as_csv:
        columns = [*summary.by, *summary.totals]
        write_csv(columns, ([row[column] for column in columns] for row in summary.rows))
    elif summary.rows:
        _write_summary(summary)


def _write_summary(summary: Summary) -> None:
    figures, number = _fitting_layout(summary)
    labels = [name.replace("_", " ").capitalize().replace("Mcp", "MCP") for name in summary.by]
    headings = [wording.HEADINGS[figure] for figure in figures]
    write_table(
        labels + headings,
        (
            [row[name] or wording.UNKNOWN for name in summary.by] + _cells(row, figures, number)
            for row in summary.rows
        ),
        numeric=headings,
        footer=["Total", *[""] * len(labels)][: len(labels)]
        + _cells(summary.totals, figures, number),
    )
    if notes := wording.cost_notes(summary):
        print(inert("\n" + "\n".join(notes)))


def _fitting_layout(summary: Summary) -> tuple[list[str], Callable[[Any], str]]:
    """Exact figures if there is room; else rounded ones, and then fewer."""
    figures = [figure for figure in wording.HEADINGS if figure in summary.totals]
    if not sys.stdout.isatty():
        return figures, wording.count
    labels = sum(max(len(row[n] or "") for row in summary.rows) + 2 for n in summary.by)

    def fits(number: Callable[[Any], str]) -> bool:
        cells = _cells(summary.totals, figures, number)
        widths = (
            max(len(c), len(wording.HEADINGS[f])) + 2 for c, f in zip(cells, figures, strict=True)
        )
        return labels + sum(widths) <= shutil.get_terminal_size().columns

    if fits(wording.count):
        return figures, wording.count
    for figure in _DISPENSABLE if "cost_usd" in figures else ():
        if not fits(wording.short_count):
            figures.remove(figure)
    return figures, wording.short_count


def _cells(row: Row, figures: list[str], number: Callable[[Any], str]) -> list[str]:
    def cell(figure: str) -> str:
        if figure == "cost_usd":
            return wording.marked_cost(row)
        return (wording.duration if figure == "tool_seconds" else number)(row[figure])

    return [cell(figure) for figure in figures]
