"""The block that `inspect` prints for a session."""

from collections import Counter

from agentwake.agents.registry import all_agents
from agentwake.history.transcript import Transcript
from agentwake.inspection.listing import EVENT_TYPES, listed_events, timestamp_of, usage_of
from agentwake.inspection.normalized import EventType
from agentwake.model import AnyEvent, Response, Selection, Usage
from agentwake.privacy.redaction import Redactor


def summary_lines(transcript: Transcript, selection: Selection, redactor: Redactor) -> list[str]:
    session = transcript.session
    agent = all_agents()[session.agent]
    counts: Counter[EventType] = Counter()
    tokens: Counter[str] = Counter()
    files: set[str] = set()
    first = last = None
    for event, _ in listed_events(transcript, selection):
        counts[EVENT_TYPES[type(event)]] += 1
        if event.origin:
            files.add(event.origin.path)
        if event.time:
            first, last = (
                min(first or event, event, key=_time),
                max(last or event, event, key=_time),
            )
        if isinstance(event, Response | Usage):
            tokens.update(usage_of(event.tokens, agent))
    start, end = (timestamp_of(event) if event else "?" for event in (first, last))
    paths = sorted(map(redactor.path, files or [session.path]))
    lines = [
        f"{agent.vendor}  {redactor.name(session.id)}",
        *(f"  file:        {path}{' (deleted)' * session.gone}" for path in paths),
        f"  time range:  {start}  ->  {end}",
        "  events:      " + ", ".join(f"{t}={counts[t]}" for t in EventType if counts[t]),
    ]
    sent, received = tokens["input_tokens"], tokens["output_tokens"]
    if sent or received:
        lines.append(f"  tokens:      input={sent} output={received}")
    return lines


def _time(event: AnyEvent) -> int:
    return event.time or 0
