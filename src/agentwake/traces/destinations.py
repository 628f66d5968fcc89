"""Where OTLP spans go: to a backend, or to a file."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from agentwake.files import open_output
from agentwake.traces.otlp import JsonEncoding
from agentwake.traces.span import Span

if TYPE_CHECKING:
    from agentwake.traces.client import Client


class Destination(Protocol):
    #: What messages call it.
    name: str
    #: What tells it from other destinations.
    address: str

    def send(self, spans: Sequence[Span]) -> int:
        """Returns how many were rejected for good. The others are safely there."""


class Backend:
    def __init__(self, client: "Client") -> None:
        self.name, self._client = client.endpoint.name, client
        self.address = client.endpoint.url

    def send(self, spans: Sequence[Span]) -> int:
        return self._client.post(self._client.endpoint.encoding.spans(spans))


class Lines:
    """OTLP's file format: a request in JSON on each line."""

    def __init__(self, name: str, write: Callable[[bytes], object]) -> None:
        self.name, self._write = name, write
        self.address = name

    def send(self, spans: Sequence[Span]) -> int:
        self._write(JsonEncoding().spans(spans) + b"\n")
        return 0


def appending_to(name: str, *, has_content: bool) -> Lines:
    """The file is opened for each line, so that it can be rotated."""
    path = Path(name).expanduser().absolute()

    def append(line: bytes) -> None:
        with open_output(path, "a+b", has_content=has_content) as file:
            if file.tell():
                # A kill may have torn the last line, which must not spoil this one.
                file.seek(-1, os.SEEK_END)
                line = line if file.read(1) == b"\n" else b"\n" + line
            file.write(line)
            file.flush()
            os.fsync(file.fileno())

    return Lines(os.path.normpath(path), append)
