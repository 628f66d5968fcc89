"""What lies in the data folder, read without the product."""

from contextlib import closing

import apsw
import zstandard


def chunks(data):
    with closing(apsw.Connection(str(data / "ledger-archive.db"))) as connection:
        assert connection.pragma("integrity_check") == "ok"
        return [chunk for (chunk,) in connection.execute("SELECT data FROM chunks ORDER BY id")]


def archived_text(data):
    return b"".join(map(zstandard.decompress, chunks(data))).decode()


def all_bytes(data):
    return b"".join(path.read_bytes() for path in data.iterdir() if path.is_file())
