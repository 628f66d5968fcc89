"""The command line. Each command is a module here that defines `command`."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from agentwake.cli.defaults import apply_settings, blame
from agentwake.cli.output import warn
from agentwake.errors import AgentwakeError
from agentwake.settings import Settings
from agentwake.version import __version__

COMMANDS = (
    "overview",
    "usage",
    "search",
    "show",
    "report",
    "archive",
    "forget",
    "export",
    "watch",
    "sql",
    "osquery",
    "detect",
    "adr",
    "fleet",
    "inspect",
    "doctor",
)
_OWN_OPTIONS = ("--help", "-h", "--version")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"agentwake.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        names_no_command = not args or (args[0].startswith("-") and args[0] not in _OWN_OPTIONS)
        if names_no_command and not ctx.resilient_parsing:
            args = ["overview", *args]
        return super().parse_args(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="agentwake %(version)s")
@click.pass_context
def cli(context: click.Context) -> None:
    """The history of AI coding agents, as one exact record.

    With no command, it shows the last 30 days.
    """
    name = context.invoked_subcommand or ""
    module = import_module(f"agentwake.cli.{name}")
    context.obj = getattr(module, "load_settings", Settings.load)()
    context.default_map = {name: apply_settings(module.command, [name], context.obj)}


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Records make no cycles, so looking for them often, or at the end, only costs time.
    gc.set_threshold(100_000)
    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)


def run(arguments: list[str]) -> int:
    """Run a command and return its exit code."""
    try:
        if os.environ.get("_AGENTWAKE_COMPLETE"):
            cli.main(arguments, prog_name="agentwake")
        with cli.make_context("agentwake", list(arguments)) as context:
            cli.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as request:
        return request.exit_code
    except (KeyboardInterrupt, click.Abort):
        return 130
    except BrokenPipeError:
        # Python flushes stdout again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        return _report(error, with_traceback="--verbose" in arguments)
    return 0


def _report(error: Exception, *, with_traceback: bool) -> int:
    if isinstance(error, click.ClickException):
        source = blame(error) if isinstance(error, click.BadParameter) else ""
        warn(source + error.format_message(), "error")
        if isinstance(error, click.UsageError) and error.ctx:
            print(f"See '{error.ctx.command_path} --help'.", file=sys.stderr)
        return error.exit_code
    if with_traceback:
        import traceback

        traceback.print_exception(error)
    if isinstance(error, AgentwakeError):
        warn(str(error), "error")
    elif isinstance(error, OSError) and error.strerror:
        warn(f"{error.filename}: {error.strerror}" if error.filename else error.strerror, "error")
    else:
        warn(f"internal {type(error).__name__}; run again with --verbose for details", "error")
    return 1
