"""Making files, so that only their owner can read what is private."""

import os
from pathlib import Path
from typing import IO


def make_private_folder(path: Path) -> None:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)


def create_private(path: Path) -> None:
    """An empty file. One that exists is not even opened: closing it would end SQLite's locks."""
    if not path.exists():
        make_private_folder(path.parent)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


def open_output(name: str | Path, mode: str, *, has_content: bool) -> IO[bytes]:
    """A file that the user named. A new one that will hold people's text is private."""
    path = Path(name).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    if has_content:
        create_private(path)
    return path.open(mode)
