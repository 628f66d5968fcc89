"""The folder or bucket that holds a fleet. A file appears there whole, and never changes."""

import os
import re
import time
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from agentwake.errors import AgentwakeError
from agentwake.fleet.schema import VERSION

HOSTS, COMPACTED = "hosts", "compacted"
DRAFT_SUFFIX = ".draft"
REQUESTS_AT_ONCE = 16

_ROWS_PER_GROUP = 128 << 10
_CREDENTIALS = "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
_S3_CAUSES = {
    "NO_SUCH_BUCKET": "there is no such bucket",
    "INVALID_ACCESS_KEY_ID|SIGNATURE_DOES_NOT_MATCH|InvalidToken|ExpiredToken": (
        f"the credentials were refused; {_CREDENTIALS}"
    ),
    "ACCESS_DENIED": f"access was denied; {_CREDENTIALS}, and what they allow",
    "NETWORK_CONNECTION": "the server cannot be reached; check the endpoint and the network",
}


def host_folder(host: str) -> str:
    """All that a machine writes or reads when it pushes lies in here."""
    name = quote(host, safe="")
    return f"{HOSTS}/%2E{name[1:]}" if name.startswith(".") else f"{HOSTS}/{name}"


class Target(ABC):
    """Names are relative to it, with `/` between their parts."""

    def __init__(self, filesystem: fs.FileSystem, root: str, address: str) -> None:
        self.filesystem, self.root, self.address = filesystem, root.rstrip("/"), address

    @property
    def identity(self) -> str:
        return self.address

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    @abstractmethod
    def url(self, name: str) -> str:
        """As Spark wants it."""

    @abstractmethod
    def write(self, name: str, data: bytes | pa.Buffer) -> None:
        """All of it or nothing."""

    def add(self, folder: str, table: str, rows: pa.Table) -> int:
        """Write rows to a new file, and return its size."""
        gradual = [c for c in rows.column_names if c in ("time", "ended") or c.endswith("_tokens")]
        sink = pa.BufferOutputStream()
        pq.write_table(
            rows,
            sink,
            row_group_size=_ROWS_PER_GROUP,
            compression="zstd",
            use_dictionary=[c for c in rows.column_names if c not in (*gradual, "key", "cost_usd")],
            column_encoding=dict.fromkeys(gradual, "DELTA_BINARY_PACKED"),
            write_page_checksum=True,
        )
        data = sink.getvalue()
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        name = f"{stamp}-{token_hex(8)}-{zlib.crc32(data):08x}.parquet"
        self.write(f"{folder}/v{VERSION}/{table}/{name}", data)
        return len(data)

    def is_intact(self, name: str) -> bool:
        """By the checksum in its name, if it has one. Parquet's own leave out the footer."""
        if not (checksum := re.search(r"-([0-9a-f]{8})\.parquet$", name)):
            return True
        with self.filesystem.open_input_file(self.path(name)) as file:
            return zlib.crc32(file.read_buffer()) == int(checksum[1], 16)

    def list(self, folder: str) -> dict[str, fs.FileInfo]:
        """The files at any depth, by name."""
        selector = fs.FileSelector(self.path(folder), allow_not_found=True, recursive=True)
        with self.explained("read"):
            found = self.filesystem.get_file_info(selector)
        return {file.path[len(self.root) + 1 :]: file for file in found if file.is_file}

    def delete(self, names: Iterable[str]) -> None:
        def delete_one(name: str) -> None:
            with suppress(FileNotFoundError):
                self.filesystem.delete_file(self.path(name))

        with self.explained("delete from"), ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            tuple(pool.map(delete_one, names))

    @abstractmethod
    def check_exists(self) -> None:
        """A listing does not tell a missing target from an empty one."""

    @contextmanager
    def explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            known = (cause for sign, cause in _S3_CAUSES.items() if re.search(sign, str(error)))
            cause = next(known, os.strerror(error.errno) if error.errno else error)
            raise AgentwakeError(f"cannot {verb} {self.address}: {cause}") from error


class Folder(Target):
    def __init__(self, path: str) -> None:
        folder = Path(os.path.abspath(os.path.expanduser(path)))
        super().__init__(fs.LocalFileSystem(), folder.as_posix(), str(folder))

    def url(self, name: str) -> str:
        return f"file:///{self.path(name).lstrip('/')}"

    def write(self, name: str, data: bytes | pa.Buffer) -> None:
        path = Path(self.path(name))
        draft = path.with_name(f".{path.stem}{DRAFT_SUFFIX}")
        with self.explained("write to"):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def check_exists(self) -> None:
        with self.explained("read"):
            os.listdir(self.address)


class Bucket(Target):
    def __init__(self, address: str, endpoint: str | None) -> None:
        variable = os.environ.get
        self._endpoint = endpoint or variable("AWS_ENDPOINT_URL_S3") or variable("AWS_ENDPOINT_URL")
        region = variable("AWS_REGION") or variable("AWS_DEFAULT_REGION")
        root = address.partition("://")[2].strip("/")
        if not re.fullmatch(r"[\w.-]+(/[^/]+)*", root):
            raise AgentwakeError(f"{address} is not of the form s3://BUCKET/PREFIX")
        filesystem = fs.S3FileSystem(
            endpoint_override=self._endpoint and self._endpoint.rstrip("/"),
            region=region or ("us-east-1" if self._endpoint else None),
            tls_ca_file_path=variable("AWS_CA_BUNDLE"),
            connect_timeout=10,
            request_timeout=60,
            # A small file then takes one request instead of three.
            allow_delayed_open=True,
        )
        super().__init__(filesystem, root, f"s3://{root}")

    @property
    def identity(self) -> str:
        return f"{self.address} {self._endpoint or ''}"

    def url(self, name: str) -> str:
        return f"s3a://{self.path(name)}"

    def write(self, name: str, data: bytes | pa.Buffer) -> None:
        # Closing a stream publishes whatever it was given, so it is given everything at once.
        with self.explained("write to"):
            with self.filesystem.open_output_stream(self.path(name), compression=None) as stream:
                stream.write(data)
            # An upload can fail without an error.
            if self.filesystem.get_file_info(self.path(name)).size != len(data):
                raise OSError(f"{name} did not arrive whole")

    def check_exists(self) -> None:
        with self.explained("read"):
            if (
                self.filesystem.get_file_info(self.root.partition("/")[0]).type
                == fs.FileType.NotFound
            ):
                raise OSError("NO_SUCH_BUCKET")


def open_target(address: str, endpoint: str | None = None) -> Target:
    scheme, is_url, _ = address.partition("://")
    if is_url and scheme.lower() == "s3":
        return Bucket(address, endpoint)
    if is_url or not address:
        raise AgentwakeError(f"the target {address!r} is neither a folder nor s3://BUCKET/PREFIX")
    return Folder(address)
