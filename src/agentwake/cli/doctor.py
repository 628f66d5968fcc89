import click
from msgspec.structs import replace

from agentwake.cli.output import one_line, write_json
from agentwake.cli.scope import Scope, with_scope
from agentwake.errors import AgentwakeError
from agentwake.model import Selection

_TAGS = {"info": "[  INFO   ]", "warning": "[! WARNING]", "error": "[x ERROR  ]"}
_COLOURS = {"warning": "yellow", "error": "red"}
# Shared options that select sessions, where this command looks at files.
_INAPPLICABLE = ("since", "until", "project", "session_ids", "timezone")


@click.command("doctor")
@click.option("--json", "as_json", is_flag=True, help="Write the checks as a JSON array.")
@with_scope
def command(scope: Scope, as_json: bool) -> None:
    """Say what was found, and what is unknown or damaged.

    It exits with 1 if a check is an error. Warnings leave the exit code at 0.
    """
    from agentwake.doctor.agents import agent_checks
    from agentwake.doctor.check import Check
    from agentwake.doctor.installation import installation_checks, storage_checks

    if scope.selection != Selection(agents=scope.selection.agents):
        raise click.UsageError("doctor checks whole files: narrow it with --agent or --home")

    def examine(scope: Scope) -> list[Check]:
        with scope.history(warnings=False) as history:
            found = agent_checks(history, scope.selection)
        return [*storage_checks(scope.store), *found]

    checks = installation_checks(scope.settings)
    try:
        checks += examine(scope)
    except AgentwakeError as error:
        checks += [Check("ledger", str(error), "error"), *examine(replace(scope, store=None))[1:]]
    if as_json:
        write_json([check.to_dict() for check in checks], indent=2)
    else:
        for check in checks:
            tag = click.style(_TAGS[check.severity], fg=_COLOURS.get(check.severity))
            click.echo(f"{tag} {check.name}: {one_line(check.detail)}")
    if any(check.severity == "error" for check in checks):
        raise click.exceptions.Exit(1)


for _option in command.params:
    if isinstance(_option, click.Option) and _option.name in _INAPPLICABLE:
        _option.hidden = True
