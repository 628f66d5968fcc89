"""Agents' ways of writing a time, as Unix microseconds. Nonsense gives `None`."""

from datetime import UTC, datetime, timedelta

from agentwake.model import SECOND

# OTLP's nanoseconds and Parquet readers both end in the 23rd century.
_LATEST = 7_258_118_400 * SECOND
_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)


def from_iso(text: object) -> int | None:
    """A time with no zone is taken as UTC."""
    try:
        moment = datetime.fromisoformat(text)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    time = (moment - _EPOCH) // _MICROSECOND
    return time if 0 < time < _LATEST else None


def from_millis(millis: object) -> int | None:
    if isinstance(millis, int | float) and 0 < millis < _LATEST / 1000:
        return round(millis * 1000)
    return None
