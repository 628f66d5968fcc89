"""The sensor's files, readable by their owner alone, and whole or not there at all."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO, Any

from agentwake.adr.encoding import encoded
from agentwake.adr.schemas.agent_event_schema import AgentEvent
from agentwake.files import make_private_folder

Record = dict[str, Any]

_STAMP = "%Y%m%d_%H%M%S"
_UNFIT_FOR_NAMES = re.compile(r'[\s/\\:*?"<>|_\x00-\x1f]+')
_SESSION_FILE = re.compile(r"adr\.(.*?)(?:\.chunk(\d+))?\.(\d{8}_\d{6})\.json", re.DOTALL)
_MAX_ID_BYTES = 200


def default_session_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "adr_sensor")


def save_batch(records: Iterable[Record], folder: Path, name: str, form: str) -> Path | None:
    """`None` if there are no records."""
    records = iter(records)
    if (first := next(records, None)) is None:
        return None
    now = datetime.now()
    while (path := folder / f"{name}_{now:{_STAMP}}.{form}").exists():
        now += timedelta(seconds=1)
    with _replacing(path) as file:
        if form == "jsonl":
            file.writelines(
                encoded(record, indent=None) + b"\n" for record in chain([first], records)
            )
            return path
        # The count comes before the entries.
        with TemporaryFile(dir=folder) as entries:
            for count, record in enumerate(chain([first], records), 1):
                entries.write(b",\n" * (count > 1) + encoded(record))
            head = f'{{"timestamp": "{now.isoformat()}", "total_entries": {count}, "entries": [\n'
            file.write(head.encode())
            entries.seek(0)
            shutil.copyfileobj(entries, file)
        file.write(b"\n]}\n")
    return path


class SessionFiles:
    """A folder with a file for each session, or for each chunk of one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        #: By session: each file's time and chunk number.
        self._saved: dict[str, set[tuple[str, int | None]]] = {}
        for path in folder.glob("adr.*.json"):
            if match := _SESSION_FILE.fullmatch(path.name):
                chunk = None if match[2] is None else int(match[2])
                self._saved.setdefault(match[1], set()).add((match[3], chunk))

    def lacks(self, event: AgentEvent, record: Record) -> bool:
        """A session that is dated by its start keeps its time as it grows, so content decides."""
        name, stamp, chunk = _place(event)
        if any(saved > stamp for saved, _ in self._saved.get(name, ())):
            return False
        path = self._path(name, stamp, chunk)
        return not path.exists() or path.read_bytes() != encoded(record)

    def save(self, event: AgentEvent, record: Record) -> Path:
        name, stamp, chunk = _place(event)
        with _replacing(path := self._path(name, stamp, chunk)) as file:
            file.write(encoded(record))
        saved = self._saved.setdefault(name, set())
        saved.add((stamp, chunk))
        # Files of the same session when it had another number of chunks.
        current = range(event.total_chunks or 0) if event.is_chunked else [None]
        for stale in [item for item in saved if item[0] == stamp and item[1] not in current]:
            self._path(name, *stale).unlink(missing_ok=True)
            saved.remove(stale)
        return path

    def _path(self, name: str, stamp: str, chunk: int | None) -> Path:
        number = "" if chunk is None else f".chunk{chunk:04}"
        return self._folder / f"adr.{name}{number}.{stamp}.json"


def _place(event: AgentEvent) -> tuple[str, str, int | None]:
    name = _UNFIT_FOR_NAMES.sub("_", event.session_id).strip("_")
    name = name.encode(errors="replace")[:_MAX_ID_BYTES].decode(errors="ignore")
    moment = event.timestamp.astimezone(UTC) if event.timestamp.tzinfo else event.timestamp
    return name, f"{moment:{_STAMP}}", event.chunk_sequence if event.is_chunked else None


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    make_private_folder(path.parent)
    file = NamedTemporaryFile(dir=path.parent, prefix=".", delete=False)  # noqa: SIM115
    try:
        with file:
            yield file
        os.replace(file.name, path)
    finally:
        Path(file.name).unlink(missing_ok=True)
