"""Regular expressions that take linear time, whatever a transcript holds."""

import re2

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False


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

    def groups(self, text: str) -> list[list[str]]:
        """For each match: the whole of it, then its groups."""
        return [
            [(part or b"").decode(errors="replace") for part in (match[0], *match.groups())]
            for match in self._compiled.finditer(utf8(text))
        ]

    def all(self, text: str) -> list[str]:
        return [groups[0] for groups in self.groups(text)]

    def spans(self, text: str) -> list[tuple[int, int]]:
        return [match.span() for match in self._compiled.finditer(_one_byte_each(text))]


def _one_byte_each(text: str) -> bytes:
    return text.encode("ascii", errors="replace")
