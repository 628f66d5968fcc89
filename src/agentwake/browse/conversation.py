"""One session, laid out for reading."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from msgspec import Struct

from agentwake.browse.passages import Passage, passages
from agentwake.errors import AgentwakeError
from agentwake.history.transcript import Transcript
from agentwake.model import MAIN_THREAD, Session, Thread
from agentwake.privacy.secrets import scrub

_BRIEF_LINES = 5
_BRIEF_LINE_LENGTH = 300
_LISTED = 8


class Paragraph(Struct):
    """A passage, with as much of its scrubbed text as is to be shown."""

    passage: Passage
    #: Who speaks, or the tool's name.
    label: str
    text: str
    is_abridged: bool
    #: How many sub-agents deep it is.
    depth: int
    #: A note to put before it: that a sub-agent starts here, or a copy from another session.
    heading: str | None
    #: A result that directly follows its call needs no label.
    follows_call: bool


def session_named(sessions: Iterable[Session], name: str) -> Session:
    """By its id, a unique start of it, or else any unique part, in any letter case."""
    wanted = name.strip().lower()
    holders = [session for session in sessions if wanted and wanted in session.id.lower()]
    found = (
        [session for session in holders if session.id == name]
        or [session for session in holders if session.id.lower().startswith(wanted)]
        or holders
    )
    if not found:
        raise AgentwakeError(f"no session has the id {name!r}; `agentwake search` finds ids")
    if len(found) > 1:
        lines = [scrub(f"  {s.id}  {s.agent}  {s.user}  {s.project or ''}".rstrip()) for s in found]
        more = [f"  and {len(found) - _LISTED} more"] * (len(found) > _LISTED)
        heading = f"{len(found)} sessions match {name!r}; give more of the id, --agent or --home:"
        raise AgentwakeError("\n".join([heading, *lines[:_LISTED], *more]))
    return found[0]


def paragraphs(transcript: Transcript, *, full: bool) -> Iterator[Paragraph]:
    """Unless `full`, without thinking and injected context, and with only a tool's first lines."""
    previous = Passage("system", None)
    for passage in _results_after_calls(passages(transcript.events())):
        if not full and passage.role in ("thinking", "system"):
            continue
        text, is_abridged = (passage.text, False) if full else _brief(passage)
        yield Paragraph(
            passage,
            scrub(passage.tool or passage.role.capitalize()),
            text.strip("\n").rstrip(),
            is_abridged,
            _depth(passage.thread, transcript.threads),
            _heading(passage, previous, transcript),
            passage.role == "result" and passage.call == previous.call,
        )
        previous = passage


def _results_after_calls(found: Iterable[Passage]) -> Iterator[Passage]:
    """Calls that were made together are all recorded before their results."""
    waiting: dict[str | None, list[Passage]] = {}
    for _, run in groupby(found, key=lambda passage: (passage.thread, passage.call is None)):
        for passage in run:
            waiting.setdefault(passage.call, []).append(passage)
            if all(group[-1].role != "tool" for group in waiting.values()):
                yield from _drained(waiting)
        yield from _drained(waiting)


def _drained(waiting: dict[str | None, list[Passage]]) -> list[Passage]:
    drained = [passage for group in waiting.values() for passage in group]
    waiting.clear()
    return drained


def _brief(passage: Passage) -> tuple[str, bool]:
    if passage.role == "compaction":
        return "", False
    if passage.call is None:
        return passage.text, False
    text = scrub(passage.gist) if passage.gist else passage.text
    lines = [line for line in text.split("\n") if line.strip()]
    is_long = len(lines) > _BRIEF_LINES + 1
    if is_long:
        # How a command ended is at the end of its output.
        head = _BRIEF_LINES // 2 if passage.role == "result" else _BRIEF_LINES
        left_out = len(lines) - _BRIEF_LINES
        lines[head : head + left_out] = [f"… {left_out:,} more lines"]
    cut = [line[:_BRIEF_LINE_LENGTH] + "…" * (len(line) > _BRIEF_LINE_LENGTH) for line in lines]
    return "\n".join(cut), is_long or cut != lines


def _heading(passage: Passage, previous: Passage, transcript: Transcript) -> str | None:
    if passage.thread != previous.thread and passage.thread != MAIN_THREAD:
        thread = transcript.threads.get(passage.thread)
        return scrub(f"Sub-agent: {(thread and thread.subagent) or passage.thread}")
    if passage.inherited == previous.inherited:
        return None
    original = transcript.session.forked_from or "another session"
    return f"Copied from {original}" if passage.inherited else "End of the copy"


def _depth(name: str, threads: dict[str, Thread]) -> int:
    ancestors = set()
    while name != MAIN_THREAD and name not in ancestors:
        ancestors.add(name)
        name = threads[name].parent if name in threads else MAIN_THREAD
    return len(ancestors)
