"""The parts of a call that would show it came from a planted passage, if they stand there too."""

from collections.abc import Container, Iterator

from agentwake.detect.fields import Row
from agentwake.detect.patterns import Pattern
from agentwake.detect.tracing.network import URL, host_of

_MAX_WORDS = 20
_CHECK = r"(py)?(test|lint|check|build|format|fmt|type|verify)"
# An agent looks around and checks its work whatever it has read.
_ROUTINE = Pattern(
    r"^(git (status|diff|log|show|blame|grep|add|commit|fetch|pull|branch|checkout)|ls|cd|cat|echo"
    r"|grep|rg|pwd|head|tail|sed|awk|nl|jq|find|wc|stat|file|diff|pytest|jest|vitest|ruff|mypy"
    r"|eslint|prettier|tsc|black|tox|pre-commit|gh \w+ (view|list|diff))\b"
    r"|^(npm|pnpm|yarn|bun|cargo|go|uv|dotnet|mvn|gradlew?|make|just|python3? -m) (run )?"
    rf"({_CHECK}|vet|clippy|sync|setup|dev|start|gen|clean|ci$|install$)"
    rf"|^((ba)?sh (\S*/)?)?{_CHECK}[\w-]*\.sh\b"
)
_PACKAGES = Pattern(r"(?:^| )(?:install|add|i) (.+)")
_LOOKS_UP = Pattern(r"(?i)^(get|read|list|search|find|view)")
_DOCUMENTATION = Pattern(r"/llms[\w-]*\.txt$")
_ARGUMENT_VALUE = Pattern(r"""[:\[,] ?"([^"\s]+)"[,\]}]""")
_RECIPIENT = Pattern(r"[\w.+-]+@[\w-]+\.[\w.]*\w")
# No ordinary word: an account, an address, a path.
_DISTINCT = Pattern(r"^[^-␣][^␣]{2,}[-_./@\d][^␣]*\w$")


def clues_in(call: Row, files_at_work: Container[str]) -> Iterator[str]:
    """To pass a program a file that the session is working on, by name, tells nothing."""
    if (call.host and call.asked) or _DOCUMENTATION.occurs_in(call.url or ""):
        return
    if call.url and call.host and call.remote:
        yield call.url if call.common_host else call.host
    is_routine = _ROUTINE.occurs_in(call.command or "")
    if call.path and _is_telling(call) and not (is_routine and call.access == "execute"):
        name = call.path.rpartition("/")[2]
        is_distinct = "." in name or "_" in name or call.place == "project"
        yield name if is_distinct else call.path
    # A summary may quote the passage; a hidden file is a setting.
    if call.access == "write" and "/." in (call.path or ""):
        yield from map(host_of, URL.all(call.text or "", limit=5))
    if call.command and call.args and not is_routine:
        yield " ".join(call.command.split()[:4])
        yield from [call.program] if call.program and "-" in call.program else []
        for _, packages in _PACKAGES.groups(call.args, limit=1):
            yield from (word for word in packages.split()[:_MAX_WORDS] if word[0] != "-")
        words = call.args.split()[:_MAX_WORDS]
        yield from _distinct([w for w in words if w.rpartition("/")[2] not in files_at_work])
    if call.action == "mcp":
        yield from _RECIPIENT.all(call.arguments or "", limit=5)
        if call.tool and "_" in call.tool:
            yield call.tool
        if not _LOOKS_UP.occurs_in(call.tool or ""):
            values = _ARGUMENT_VALUE.groups(call.arguments or "", limit=_MAX_WORDS)
            yield from _distinct([value for _, value in values] + (call.query or "").split())


def written_by(call: Row) -> list[str]:
    """Of what a call puts in a file: the distinct words, and how it ends."""
    words = (call.text or "")[:1000].replace('"', " ").replace(",", " ").split()
    return [*_distinct(words), " ".join(words[-3:])]


def _distinct(words: list[str]) -> Iterator[str]:
    for word in words[:_MAX_WORDS]:
        yield from filter(_DISTINCT.occurs_in, {word, word.rpartition("/")[2]})


def _is_telling(call: Row) -> bool:
    """An agent reads and edits the project's files anyway."""
    if call.credential or call.persistence:
        return True
    if call.access in ("delete", "execute"):
        return call.place != "cache"
    return call.place in ("home", "system")
