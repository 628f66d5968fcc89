"""The key of the digest in placeholders, without which a short text could be guessed."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from agentwake.errors import AgentwakeError
from agentwake.files import make_private_folder
from agentwake.settings import data_folder

KEY_VARIABLE = "AGENTWAKE_REDACTION_KEY"


def key_path() -> Path:
    return data_folder() / "redaction.key"


def load_key() -> bytes:
    """The variable's value, which may be empty; or else this installation's, made on first use."""
    if (given := os.environ.get(KEY_VARIABLE)) is not None:
        return os.fsencode(given)
    path = key_path()
    try:
        if not path.exists():
            _create(path)
        key = path.read_bytes().strip()
    except OSError as error:
        raise AgentwakeError(
            f"{path}: {error.strerror}. Keep a redaction key there, or set {KEY_VARIABLE}"
        ) from error
    if not key:
        raise AgentwakeError(f"{path} is empty. Delete it, and a new redaction key is made")
    return key


def _create(path: Path) -> None:
    """A link appears whole and never replaces a file, so racing processes end up with one key."""
    make_private_folder(path.parent)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "w", encoding="ascii") as file:
            file.write(os.urandom(32).hex() + "\n")
            file.flush()
            os.fsync(descriptor)
        with suppress(FileExistsError):
            os.link(draft, path)
    finally:
        os.unlink(draft)
