"""Stopping on a signal at once, but never between a delivery and the note of it."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGTERM, signal.SIGINT)


class _Terminated(BaseException):
    pass


class Stopper:
    def __init__(self) -> None:
        self._process = os.getpid()
        self._request: type[BaseException] | None = None
        self._is_guarded = False

    @contextmanager
    def listening(self) -> Iterator[None]:
        """SIGTERM ends the block quietly, and Ctrl-C as it always does."""
        earlier = [signal.signal(number, self._on_signal) for number in _SIGNALS]
        try:
            yield
        except _Terminated:
            pass
        finally:
            for number, handler in zip(_SIGNALS, earlier, strict=True):
                signal.signal(number, handler)

    @contextmanager
    def guard(self) -> Iterator[None]:
        """A first signal takes effect when this block is over."""
        self._is_guarded = True
        try:
            yield
        finally:
            self._is_guarded = False
            self.check()

    def check(self) -> None:
        if self._request:
            raise self._request

    def _on_signal(self, number: int, _: object) -> None:
        # A forked worker has this handler too, and ends with its parent.
        if os.getpid() == self._process:
            is_repeat = self._request is not None
            self._request = KeyboardInterrupt if number == signal.SIGINT else _Terminated
            if is_repeat or not self._is_guarded:
                self.check()
