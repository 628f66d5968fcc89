"""Any option can also be set in its command's table of the settings file, or by a variable."""

from typing import Any

import click

from agentwake.errors import AgentwakeError
from agentwake.settings import Settings

_TOP_LEVEL = ("host", "store", "timezone", "prices")


def apply_settings(command: click.Command, names: list[str], settings: Settings) -> dict[str, Any]:
    """Give the command's options their variables, and return their defaults from the file."""
    _check_top_level(settings)
    table = settings.values
    for name in names:
        table = table.get(name, {})
        if not isinstance(table, dict):
            raise AgentwakeError(f"{settings.path}: {name} must be a table")
    subcommands = command.commands if isinstance(command, click.Group) else {}
    defaults: dict[str, Any] = {
        name: apply_settings(sub, [*names, name], settings) for name, sub in subcommands.items()
    }
    options: dict[str, click.Option] = {}
    for option in command.params:
        if isinstance(option, click.Option):
            flags = [flag[2:].replace("-", "_") for flag in option.opts if flag.startswith("--")]
            options |= dict.fromkeys(flags, option)
            option.envvar = option.envvar or "_".join(["agentwake", *names, flags[0]]).upper()
    for key, value in table.items():
        if chosen := options.get(key.lower().replace("-", "_")):
            is_single = chosen.multiple and not isinstance(value, list)
            defaults[chosen.name or key] = [value] if is_single else value
        elif key not in subcommands:
            raise AgentwakeError(f"{settings.path}: [{'.'.join(names)}] has no setting {key!r}")
    return defaults


def _check_top_level(settings: Settings) -> None:
    from agentwake.cli import COMMANDS

    for key in settings.values:
        if key not in _TOP_LEVEL and key not in COMMANDS:
            raise AgentwakeError(f"{settings.path}: there is no setting or table {key!r}")
