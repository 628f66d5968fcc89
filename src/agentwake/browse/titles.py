"""What to call a session in a list."""

from msgspec import structs

from agentwake.history.transcript import Transcript, is_prompt
from agentwake.model import MAIN_THREAD, Message, SessionFacts
from agentwake.privacy.secrets import scrub

MAX_TITLE_LENGTH = 200


def title_of(transcript: Transcript) -> str | None:
    """The session's last title, or else its first prompt: scrubbed, on one line, and cut short."""
    main = [source for source in transcript.sources if MAIN_THREAD in source[1].threads]
    title = prompt = ""
    for event in structs.replace(transcript, sources=main).events():
        if type(event) is SessionFacts and event.kind == "title" and event.thread == MAIN_THREAD:
            title = (event.text or "").strip() or title
        elif not prompt and type(event) is Message and is_prompt(event):
            prompt = event.text.strip()
    line = " ".join(scrub(title or prompt).split())
    if len(line) > MAX_TITLE_LENGTH:
        return line[: MAX_TITLE_LENGTH - 1].rstrip() + "…"
    return line or None
