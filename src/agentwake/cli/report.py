from pathlib import Path

import click

from agentwake.cli.output import inert
from agentwake.cli.scope import Scope, with_scope


@click.command("report")
@click.option(
    "--output",
    required=True,
    metavar="PATH",
    type=click.Path(dir_okay=False, readable=False, allow_dash=True),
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
    if output == "-":
        print(inert(page))
        return
    path = Path(output).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(inert(page), encoding="utf-8")
    print(f"Wrote {inert(output)}")
