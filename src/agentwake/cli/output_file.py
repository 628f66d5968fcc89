"""`--output`: a file, or stdout."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import IO

import click

from agentwake.cli.output import inert_json
from agentwake.files import open_output

STDOUT = "-"
OUTPUT_PATH = click.Path(dir_okay=False, readable=False, allow_dash=True)


def write_stdout(data: bytes) -> None:
    sys.stdout.write(inert_json(data.decode()))
    sys.stdout.flush()


@contextmanager
def json_writer(output: str, *, has_content: bool) -> Iterator[Callable[[bytes], object]]:
    """The file is left as it is until there is something to write."""
    with ExitStack() as stack:

        @cache
        def opened() -> IO[bytes]:
            return stack.enter_context(open_output(output, "wb", has_content=has_content))

        yield write_stdout if output == STDOUT else lambda data: opened().write(data)
