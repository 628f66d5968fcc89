"""Figures as people read them."""

from collections.abc import Callable

from agentwake.usage.summary import Row, Summary

UNKNOWN = "–"
HEADINGS = {
    "sessions": "Sessions",
    "user_messages": "Prompts",
    "assistant_messages": "Responses",
    "tool_calls": "Calls",
    "input_tokens": "Input",
    "output_tokens": "Output",
    "cache_read_tokens": "Cache read",
    "cache_write_tokens": "Cache write",
    "cost_usd": "Cost",
    "failed_calls": "Failed",
    "denied_calls": "Denied",
    "tool_seconds": "Time",
}


def count(value: int | None) -> str:
    return UNKNOWN if value is None else f"{value:,}"


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def short_count(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    for unit, size in (("T", 1e12), ("B", 1e9), ("M", 1e6), ("K", 1e3)):
        if value >= max(size * 0.9995, 10_000):
            return f"{value / size:.{1 if value < 99.95 * size else 0}f}{unit}"
    return f"{value:,.0f}"


def dollars(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return "<$0.01" if 0 < value < 0.005 else f"${value:,.2f}"


def marked_cost(row: Row) -> str:
    return dollars(row["cost_usd"]) + cost_marks(row)


def cost_marks(row: Row) -> str:
    """`cost_notes` explains them."""
    return "*" * (row["cost_source"] in ("agent", "mixed")) + "+" * bool(row["cost_is_partial"])


def cost_notes(summary: Summary, name: Callable[[str], str] = str) -> list[str]:
    notes = []
    if summary.totals.get("cost_usd") is not None:
        notes.append("Costs are at list prices for the API, not a subscriber's bill.")
    if summary.agent_priced_models:
        models = ", ".join(map(name, summary.agent_priced_models))
        notes.append(f"* Includes the agent's own figure, for lack of a list price: {models}")
    if summary.unpriced_models:
        mark = "+ " if summary.totals.get("cost_is_partial") else ""
        models = ", ".join(map(name, summary.unpriced_models))
        notes.append(f"{mark}Unpriced and left out (add prices in the settings file): {models}")
    return notes


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds < 59.95:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60:02}m"


def all_tokens(row: Row) -> int:
    kinds = ("input", "output", "cache_read", "cache_write")
    return sum(row[f"{kind}_tokens"] or 0 for kind in kinds)


def cache_hit_rate(row: Row) -> float | None:
    """The share of all input that was read from the cache."""
    sent, read = all_tokens(row) - (row["output_tokens"] or 0), row["cache_read_tokens"]
    return read / sent if sent and read is not None else None
