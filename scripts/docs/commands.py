"""Every command and option, from the command line's own definitions."""

import inspect
from collections.abc import Iterator
from importlib import import_module

import click

from agentwake.cli import COMMANDS


def render() -> str:
    commands = dict(_commands())
    shared = set(_rows(commands["overview"]))
    parts = ["## Shared options", _table(_rows(commands["overview"]))]
    for name, command in commands.items():
        context = click.Context(command, info_name=name)
        usage = " ".join(["agentwake", name, *command.collect_usage_pieces(context)])
        parts += [f"## {name}", f"`{usage}`", inspect.cleandoc(command.help).replace("\b\n", "")]
        if own := [row for row in _rows(command) if row not in shared]:
            parts.append(_table(own))
    return "\n\n".join(parts)


def _commands() -> Iterator[tuple[str, click.Command]]:
    for name in COMMANDS:
        command = import_module(f"agentwake.cli.{name}").command
        if isinstance(command, click.Group):
            yield from ((f"{name} {part}", sub) for part, sub in command.commands.items())
        else:
            yield name, command


def _rows(command: click.Command) -> list[tuple[str, str]]:
    context = click.Context(command)
    options = (option for option in command.params if isinstance(option, click.Option))
    return list(filter(None, (option.get_help_record(context) for option in options)))


def _table(rows: list[tuple[str, str]]) -> str:
    escaped = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    lines = (f"| `{flags}` | {meaning} |" for flags, meaning in escaped)
    return "\n".join(["| Option | Meaning |", "|---|---|", *lines])
