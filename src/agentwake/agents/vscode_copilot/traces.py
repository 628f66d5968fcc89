"""`agent-traces.db`: every model call's usage, under ids that the chat does not know."""

from collections.abc import Iterator
from itertools import groupby

from agentwake.agents.databases import named_rows
from agentwake.agents.reading import Reading
from agentwake.agents.times import from_millis
from agentwake.agents.tokens import added, uncached
from agentwake.model import AnyEvent, RunningTotal, Tokens

# `invoke_agent` spans repeat the sum of their `chat` spans.
_CALLS = """
SELECT start_time_ms, response_model, input_tokens, cached_tokens, output_tokens FROM spans
WHERE chat_session_id = ? AND operation_name = 'chat' AND start_time_ms ORDER BY start_time_ms
"""
_QUARTER_HOUR_MS = 15 * 60 * 1000


def events(reading: Reading) -> Iterator[AnyEvent]:
    """As a running total, so that only what the chat itself lacks is added."""
    reading.session = reading.source.part
    with reading.database() as connection:
        calls = named_rows(connection, _CALLS, reading.session)
    totals: dict[str | None, Tokens] = {}
    for period, group in groupby(calls, lambda call: call["start_time_ms"] // _QUARTER_HOUR_MS):
        for call in group:
            reading.at(call)
            model, cached = call["response_model"], call["cached_tokens"]
            used = Tokens(uncached(call["input_tokens"], cached), call["output_tokens"], cached)
            totals[model] = added(used, totals.get(model))
        time = from_millis(call["start_time_ms"])
        for model, tokens in totals.items():
            yield RunningTotal(f"{reading.session}:traced:{period}:{model}", time, model, tokens)
