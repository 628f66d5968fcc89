"""osquery's transport on Linux and macOS: Unix sockets."""

import os
import socket
from contextlib import suppress
from io import BufferedIOBase

# A peer that is silent for longer has gone. osquery gives up on a call after 300 s.
_PATIENCE_SECONDS = 300


def connect(path: str, seconds: float) -> BufferedIOBase:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(seconds)
        connection.connect(path)
        return connection.makefile("rwb")


class Listener:
    """Only its own account, and root, can connect: the protocol has no authentication."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._remove()
        self._socket = socket.socket(socket.AF_UNIX)
        usual = os.umask(0o177)
        try:
            self._socket.bind(path)
        except OSError:
            self._socket.close()
            raise
        finally:
            os.umask(usual)
        self._socket.listen()

    def accept(self) -> BufferedIOBase:
        with self._socket.accept()[0] as connection:
            connection.settimeout(_PATIENCE_SECONDS)
            return connection.makefile("rwb")

    def close(self) -> None:
        self._socket.close()
        self._remove()

    def _remove(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._path)
