import click

from agentwake.cli.output import inert
from agentwake.cli.output_file import OUTPUT_PATH, STDOUT
from agentwake.cli.scope import Scope, with_scope
from agentwake.files import open_output


@click.command("report")
@click.option(
    "--output",
    required=True,
    metavar="PATH",
    type=OUTPUT_PATH,
    help="The HTML file to write, or - for stdout.",
)
@click.option(
    "--include-content", is_flag=True, help="Include titles and evidence, less any secrets."
)
@with_scope
def command(scope: Scope, output: str, include_content: bool) -> None:
    """Write one self-contained HTML page.

    It shows spend, findings, tool failures and the costliest sessions.
    """
    from agentwake import detect
    from agentwake.pricing import Prices
    from agentwake.report.page import write_page

    with scope.history() as history:
        search = detect.findings if include_content else detect.verdicts
        findings = search(history, scope.selection, *detect.configured(scope.settings))
        prices = Prices.load(scope.settings, history)
        page = write_page(
            history, prices, scope.selection, scope.zone, findings, include_content=include_content
        )
        if not history.sessions(scope.selection):
            scope.say_where_looked()
    if output == STDOUT:
        print(inert(page))
        return
    with open_output(output, "wb", has_content=include_content) as file:
        file.write(inert(page).encode())
    print(f"Wrote {inert(output)}")
