"""Tokens to dollars: list prices on the day of each response, offline."""

import os
import time
from collections.abc import Iterable
from fnmatch import fnmatchcase
from importlib.util import find_spec
from itertools import groupby
from typing import Any, Literal, NamedTuple, Self

import msgspec

from agentwake.errors import AgentwakeError
from agentwake.history import History
from agentwake.history.notebook import Notebook
from agentwake.model import Entry, Tally, Tokens
from agentwake.pricing.rates import Period, Rate, rate_for, start_of
from agentwake.settings import Settings
from agentwake.version import __version__

_PERIODS = msgspec.msgpack.Decoder(list[Period])


class Cost(NamedTuple):
    usd: float
    #: `list` covers the settings file's prices too; `agent` is what the agent itself recorded.
    source: Literal["list", "agent"]


class Prices:
    """Prices from the settings file, else list prices, else the agent's own figure."""

    def __init__(
        self, overrides: dict[str, list[Period]] | None = None, memory: Notebook | None = None
    ) -> None:
        self._overrides = overrides or {}
        self._memory = memory
        self._listed: dict[str, list[Period]] = {}
        self._periods: dict[str, list[Period]] = {}
        for model, periods in (memory.read(None) if memory else {}).items():
            self._listed[model] = _PERIODS.decode(periods)

    @classmethod
    def load(cls, settings: Settings, history: History | None = None) -> Self:
        memory = (
            history.notebook(f"prices {_list_edition()}") if history and history.store else None
        )
        return cls(_overrides(settings), memory)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_memory": None}

    @property
    def edition(self) -> bytes:
        """Changes whenever any price may have."""
        return msgspec.json.encode([_list_edition(), self._overrides])

    def cost(
        self,
        model: str | None,
        time: int | None,
        tokens: Tokens,
        recorded: float | None = None,
        bulk: bool = False,
    ) -> Cost | None:
        """`None` if it is unpriced. Bulk usage is many requests, so it stays at the base tier."""
        return self._cost(model, time, tokens, recorded, 0 if bulk else tokens.all_input or 0)

    def of_entry(self, entry: Entry) -> Cost | None:
        return self.cost(entry.model, entry.time, entry.tokens, entry.cost, entry.kind == "usage")

    def of_tally(self, tally: Tally) -> Cost | None:
        return self._cost(tally.model, tally.time, tally.tokens, tally.cost, tally.context + 1)

    def learn(self, tallies: Iterable[Tally]) -> set[int]:
        """Look up these tallies' models, and return the request sizes at which prices change."""
        models = {tally.model for tally in tallies if tally.model and _has_tokens(tally.tokens)}
        self._look_up(models)
        return {rate.above for m in models for p in self._periods_of(m) for rate in p.rates} - {0}

    def _cost(
        self,
        model: str | None,
        moment: int | None,
        tokens: Tokens,
        recorded: float | None,
        context: int,
    ) -> Cost | None:
        if model and _has_tokens(tokens):
            periods = self._periods.get(model) or self._periods_of(model)
            if rate := rate_for(periods, moment or time.time_ns() // 1000, context):
                return Cost(rate.cost(tokens), "list")
        # Agents write a cost of zero when they do not know the price either.
        return Cost(recorded, "agent") if recorded else None

    def _periods_of(self, model: str) -> list[Period]:
        if model not in self._periods:
            self._look_up({model})
            name = model.lower()
            patterns = [p for p in self._overrides if p == name or fnmatchcase(name, p)]
            closest = name if name in patterns else max(patterns, key=len, default="")
            self._periods[model] = self._listed[model] + self._overrides.get(closest, [])
        return self._periods[model]

    def _look_up(self, models: set[str]) -> None:
        if missing := models - self._listed.keys():
            from agentwake.pricing.price_list import list_prices

            found = {model: list_prices(model) for model in missing}
            self._listed |= found
            if self._memory:
                page = {model: msgspec.msgpack.encode(periods) for model, periods in found.items()}
                self._memory.write([(None, page)])


def _has_tokens(tokens: Tokens) -> bool:
    return bool(tokens.input or tokens.output or tokens.cache_read or tokens.cache_write)


def _overrides(settings: Settings) -> dict[str, list[Period]]:
    overrides = {}
    for pattern, given in settings.get("prices", dict[str, Any], {}).items():
        try:
            rates = msgspec.convert(given if isinstance(given, list) else [given], list[Rate])
        except msgspec.ValidationError as error:
            cause = str(error).replace("$[0].", "").removesuffix(" - at `$[0]`")
            raise AgentwakeError(f"{settings.path}: the price of {pattern!r}: {cause}") from error
        rates.sort(key=lambda rate: (start_of(rate.since), rate.above))
        by_start = groupby(rates, key=lambda rate: start_of(rate.since))
        overrides[pattern] = [Period(tuple(group), start) for start, group in by_start]
    return overrides


def _list_edition() -> str:
    """Tells one installation of the price list from another, without importing it."""
    spec = find_spec("genai_prices")
    origin = spec and spec.origin
    changed = os.stat(origin).st_mtime_ns if origin and os.path.exists(origin) else 0
    return f"{__version__} {changed}"
