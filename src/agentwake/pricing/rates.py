"""What a model's tokens cost, and when."""

from datetime import UTC, date, datetime
from typing import Annotated

from msgspec import Meta, Struct

from agentwake.model import SECOND, Tokens

PerMillion = Annotated[float, Meta(ge=0, le=1e9)]

DAY = 86_400 * SECOND


class Rate(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """US dollars per million tokens. It is also the shape of a price in the settings file."""

    input: PerMillion
    output: PerMillion
    #: Without a price of their own, cached tokens cost as much as other input.
    cache_read: PerMillion | None = None
    cache_write: PerMillion | None = None
    cache_write_1h: PerMillion | None = None
    #: It applies to the whole of any request with more input than this.
    above: Annotated[int, Meta(ge=0, le=1 << 40)] = 0
    #: The first day, in UTC, on which it applies.
    since: date | None = None

    def cost(self, tokens: Tokens) -> float:
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        long_write = write if self.cache_write_1h is None else self.cache_write_1h
        long_writes = min(tokens.cache_write_1h or 0, tokens.cache_write or 0)
        return (
            (tokens.input or 0) * self.input
            + (tokens.output or 0) * self.output
            + (tokens.cache_read or 0) * read
            + ((tokens.cache_write or 0) - long_writes) * write
            + long_writes * long_write
        ) / 1e6


class Period(Struct, frozen=True):
    """Rates by rising size of request, and when they hold. Of several periods, the last wins."""

    rates: tuple[Rate, ...]
    start: int = 0
    #: From and to, in microseconds after midnight UTC.
    hours: tuple[int, int] | None = None

    def holds_at(self, time: int) -> bool:
        if self.hours is None:
            return time >= self.start
        return (time - self.hours[0]) % DAY < (self.hours[1] - self.hours[0]) % DAY


def start_of(day: date | None) -> int:
    return (
        int(datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()) * SECOND if day else 0
    )


def rate_for(periods: list[Period], time: int, context: int) -> Rate | None:
    for period in reversed(periods):
        if period.holds_at(time):
            for rate in reversed(period.rates):
                if context > rate.above or not rate.above:
                    return rate
    return None
