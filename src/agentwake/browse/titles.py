"""What to call a session in a list."""

from collections.abc import Iterable, Iterator

from msgspec import structs

from agentwake.history.transcript import Transcript, is_prompt
from agentwake.model import MAIN_THREAD, AnyEvent, Message, Session, SessionFacts
from agentwake.privacy.secrets import scrub

MAX_TITLE_LENGTH = 200
_SHORTEST_ID = 8


class TitleWatch:
    """Picks up a session's title from events that are being read anyway."""

    def __init__(self) -> None:
        self._title = self._prompt = ""

    def over(self, events: Iterable[AnyEvent]) -> Iterator[AnyEvent]:
        for event in events:
            if type(event) is SessionFacts:
                if event.kind == "title" and event.thread == MAIN_THREAD:
                    self._title = (event.text or "").strip() or self._title
            elif not self._prompt and type(event) is Message and is_prompt(event):
                self._prompt = event.text.strip()
            yield event

    @property
    def title(self) -> str | None:
        """The last title, or else the first prompt: scrubbed, on one line, and cut short."""
        line = " ".join(scrub(self._title or self._prompt).split())
        if len(line) > MAX_TITLE_LENGTH:
            return line[: MAX_TITLE_LENGTH - 1].rstrip() + "…"
        return line or None


def short_id(session: Session, among: Iterable[Session]) -> str:
    """Enough of its id for `show` to tell it from the others."""
    length, others = _SHORTEST_ID, {other.id for other in among} - {session.id}
    while length < len(session.id) and any(o.startswith(session.id[:length]) for o in others):
        length += 1
    return session.id[:length]


def title_of(transcript: Transcript) -> str | None:
    main = [source for source in transcript.sources if MAIN_THREAD in source[1].threads]
    watch = TitleWatch()
    for _ in watch.over(structs.replace(transcript, sources=main).events()):
        pass
    return watch.title
