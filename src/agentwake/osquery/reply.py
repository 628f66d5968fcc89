"""The rows of one reply. osquery has no paging, so all of them are held until they are sent."""

import zlib
from collections import Counter, defaultdict

from agentwake.osquery.wire import PackedRows

#: Thrift refuses a message of 100 MB.
MAX_REPLY_BYTES = 64 << 20
_BATCH_BYTES = 256 << 10


class _Batch:
    """Compressed once it is full: every row repeats its columns' names and its session's path."""

    def __init__(self) -> None:
        self.rows = self.size = 0
        self._data = bytearray()

    @property
    def is_full(self) -> bool:
        return self.size >= _BATCH_BYTES

    def add(self, row: bytes) -> None:
        self._data += row
        self.rows += 1
        self.size += len(row)
        if self.is_full:
            self._data = bytearray(zlib.compress(self._data, 1))

    def unpacked(self) -> bytes:
        return zlib.decompress(self._data) if self.is_full else bytes(self._data)


class Reply:
    """When it is full, the account with the most in it gives way, and so crowds out no other."""

    def __init__(self) -> None:
        self.shortened: set[str] = set()
        self.size = 0
        self._batches: dict[str, list[_Batch]] = defaultdict(list)
        self._sizes: Counter[str] = Counter()

    def add(self, user: str, row: bytes) -> None:
        if user in self.shortened:
            return
        batches = self._batches[user]
        if not batches or batches[-1].is_full:
            batches.append(_Batch())
        batches[-1].add(row)
        self._count(user, len(row))
        while self.size > MAX_REPLY_BYTES:
            [(largest, _)] = self._sizes.most_common(1)
            self._count(largest, -self._batches[largest].pop().size)
            self.shortened.add(largest)

    def rows(self) -> PackedRows:
        batches = [batch for batches in self._batches.values() for batch in batches]
        return PackedRows(sum(batch.rows for batch in batches), map(_Batch.unpacked, batches))

    def _count(self, user: str, size: int) -> None:
        self._sizes[user] += size
        self.size += size
