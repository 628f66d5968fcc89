"""Regular expressions that take linear time, whatever a transcript holds."""

from itertools import islice

import re2

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
# Room for the automata, which are built as they are needed. Without it RE2 is far slower.
_OPTIONS.max_mem = 64 << 20


def utf8(text: str) -> bytes:
    return text.encode(errors="replace")


class Pattern:
    def __init__(self, expression: str) -> None:
        try:
            self._compiled = re2.compile(utf8(expression), _OPTIONS)
        except re2.error as error:
            cause = error.args[0].decode(errors="replace")
            raise ValueError(f"not an RE2 regular expression ({cause}): {expression}") from error
        # A set answers yes or no several times faster than a search does.
        self._set = re2.Set.SearchSet(_OPTIONS)
        self._set.Add(utf8(expression))
        self._set.Compile()

    def occurs_in(self, text: str) -> bool:
        return bool(self._set.Match(utf8(text)))

    def groups(self, text: str, limit: int) -> list[list[str]]:
        """For each of the first matches: the whole of it, then its groups."""
        return [
            [(part or b"").decode(errors="replace") for part in (match[0], *match.groups())]
            for match in islice(self._compiled.finditer(utf8(text)), limit)
        ]

    def all(self, text: str, limit: int) -> list[str]:
        return [groups[0] for groups in self.groups(text, limit)]

    def spans(self, text: str, limit: int) -> list[tuple[int, int]]:
        one_byte_each = text.encode("ascii", errors="replace")
        return [match.span() for match in islice(self._compiled.finditer(one_byte_each), limit)]
