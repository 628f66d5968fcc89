"""Telling apart the events of one source that would have the same key."""

from collections import Counter


class Repeats:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def unique(self, key: str) -> str:
        self._counts[key] += 1
        return key if self._counts[key] == 1 else f"{key}#{self._counts[key]}"
