"""agent-session-otel's JSON document, `{"spans": [...]}`, written a session at a time."""

from collections.abc import Callable
from typing import Any

import msgspec

from agentwake.history import History
from agentwake.history.transcript import Transcript
from agentwake.model import Session
from agentwake.traces.delivery import Receipt
from agentwake.traces.span import Span
from agentwake.traces.tracer import Progress, Tracer

_OPENING, _CLOSING = b'{\n  "spans": [\n', b"\n  ]\n}"


def write_document(
    history: History,
    sessions: list[Session],
    tracer: Tracer,
    write: Callable[[bytes], object],
    progress: Progress,
) -> Receipt:
    """Nothing is written if there are no spans."""
    receipt = Receipt()
    for count, text in tracer.map(_piece, history, sessions, progress):
        if count:
            write(b",\n" if receipt.spans else _OPENING)
            write(text)
            receipt.sessions += 1
            receipt.spans += count
    if receipt.spans:
        write(_CLOSING + b"\n")
    return receipt


def _piece(tracer: Tracer, transcript: Transcript) -> tuple[int, bytes]:
    spans = tracer.spans(transcript)
    document = msgspec.json.encode({"spans": [_entry(span) for span in spans]})
    return len(spans), msgspec.json.format(document)[len(_OPENING) : -len(_CLOSING)]


def _entry(span: Span) -> dict[str, Any]:
    return {
        "name": span.name,
        "trace_id": span.trace_id,
        "span_id": span.id,
        "parent_span_id": span.parent_id,
        "start_time_unix_nano": span.start * 1000,
        "end_time_unix_nano": span.end * 1000,
        "attributes": span.attributes,
        "resource": span.resource,
        "status": {"status_code": "ERROR" if span.error else "UNSET", "description": span.error},
    }
