"""A model's list prices, from genai-prices. It is slow to import, so its answers are remembered."""

import re
from datetime import UTC, date, datetime, time
from typing import Any

from genai_prices import types
from genai_prices.data_snapshot import get_snapshot

from agentwake.model import SECOND
from agentwake.pricing.rates import DAY, Period, Rate, start_of

_PRICED = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
# Some agents put the version first: `claude-4.5-sonnet-thinking`.
_VERSION_FIRST = re.compile(r"claude-([4-9](?:[.-]\d)?)-(opus|sonnet|haiku)\b.*")


def list_prices(model: str) -> list[Period]:
    """Empty if the list does not know the model."""
    if (listed := _find(model)) is None:
        return []
    if isinstance(listed.prices, types.ModelPrice):
        return [Period(_rates(listed.prices))]
    periods = [Period(_rates(listed.prices[0].prices))]
    for conditional in listed.prices:
        rates, when = _rates(conditional.prices), conditional.constraint
        if isinstance(when, types.TimeOfDateConstraint):
            periods.append(Period(rates, hours=(_of_day(when.start_time), _of_day(when.end_time))))
        else:
            periods.append(Period(rates, start_of(when.start_date if when else None)))
    return periods


def _find(model: str) -> types.ModelInfo | None:
    """The maker's own price where the name says who that is, else that of the named gateway."""
    name = model.lower().partition("[")[0]
    bare = _VERSION_FIRST.sub(r"claude-\2-\1", name.rpartition("/")[2])
    guesses: list[tuple[str, str | None]] = [(bare, None), (bare.replace(".", "-"), None)]
    if "anthropic." in bare:
        guesses.insert(0, (bare, "aws"))
    if "/" in name:
        guesses += [(bare, name.partition("/")[0]), (name, "openrouter")]
    for reference, provider in guesses:
        try:
            return get_snapshot().find_provider_model(reference, None, provider, None)[1]
        except LookupError:
            continue
    return None


def _rates(listed: types.ModelPrice) -> tuple[Rate, ...]:
    prices = {name: getattr(listed, f"{name}_mtok") for name in _PRICED}
    prices["cache_write"] = listed.cache_write_5m_mtok or prices["cache_write"]
    if prices["input"] is None and prices["output"] is None:
        return ()
    tiered = [price for price in prices.values() if isinstance(price, types.TieredPrices)]
    sizes = sorted({0, *(tier.start for price in tiered for tier in price.tiers)})
    prices |= {"input": prices["input"] or 0, "output": prices["output"] or 0}
    return tuple(
        Rate(above=size, **{name: _above(price, size) for name, price in prices.items()})
        for size in sizes
    )


def _above(price: Any, size: int) -> Any:
    if isinstance(price, types.TieredPrices):
        price = next((tier.price for tier in price.tiers[::-1] if tier.start <= size), price.base)
    return None if price is None else float(price)


def _of_day(clock: time) -> int:
    moment = datetime.combine(date(2000, 1, 1), clock, clock.tzinfo or UTC)
    return int(moment.timestamp()) * SECOND % DAY
