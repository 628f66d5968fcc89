"""The rows of one reply. osquery has no paging, so all of them are held until they are sent."""

from collections import Counter, defaultdict
from itertools import chain

#: Thrift refuses a message of 100 MB.
MAX_REPLY_BYTES = 64 << 20


class Reply:
    """When it is full, the account with the most in it gives way, and so crowds out no other."""

    def __init__(self) -> None:
        self.shortened: set[str] = set()
        self.size = 0
        self._rows: dict[str, list[bytes]] = defaultdict(list)
        self._sizes: Counter[str] = Counter()

    def add(self, user: str, row: bytes) -> None:
        self._rows[user].append(row)
        self._count(user, len(row))
        while self.size > MAX_REPLY_BYTES:
            [(largest, _)] = self._sizes.most_common(1)
            self._count(largest, -len(self._rows[largest].pop()))
            self.shortened.add(largest)

    def rows(self) -> list[bytes]:
        return list(chain.from_iterable(self._rows.values()))

    def _count(self, user: str, size: int) -> None:
        self._sizes[user] += size
        self.size += size
