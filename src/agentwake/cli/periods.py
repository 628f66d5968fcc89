"""The values of `--timezone`, `--since` and `--until`, and times as commands write them."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

import click

from agentwake.model import SECOND

_AGO = re.compile(r"(\d{1,5})\s*([hdw])")


def zone_named(name: str | None) -> tzinfo | None:
    """`None` is the local zone, as in `datetime`."""
    if not name or name.lower() == "local":
        return None
    from zoneinfo import ZoneInfo, available_timezones

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        if spelled := next((z for z in available_timezones() if z.lower() == name.lower()), None):
            return ZoneInfo(spelled)
        message = f"{name!r} is no time zone; give a name such as Europe/Paris or UTC"
        raise click.BadParameter(message, param_hint="--timezone") from None


def boundary(text: str | None, zone: tzinfo | None, flag: str) -> int | None:
    """The moment that a period starts or ends. A day given to `--until` is included whole."""
    if text is None:
        return None
    try:
        named = _day_or_moment(text.strip(), datetime.now(zone))
        if not isinstance(named, datetime):
            named = datetime.combine(named + timedelta(days=flag == "--until"), time())
        return round((named if named.tzinfo else named.replace(tzinfo=zone)).timestamp() * SECOND)
    except (ValueError, OverflowError, OSError):
        message = (
            f"{text!r} is not a date (2026-01-31), a time (2026-01-31T09:00), today, 7d or 12h"
        )
        raise click.BadParameter(message, param_hint=flag) from None


def clock(moment: int, zone: tzinfo | None) -> str:
    return f"{datetime.fromtimestamp(moment // SECOND, zone):%Y-%m-%d %H:%M}"


def iso_time(moment: int) -> str:
    seconds, microseconds = divmod(moment, SECOND)
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}.{microseconds // 1000:03}Z"


def _day_or_moment(text: str, now: datetime) -> date:
    if ago := _AGO.fullmatch(text.lower()):
        count, unit = int(ago[1]), ago[2]
        if unit == "h":
            return now.astimezone() - timedelta(hours=count)
        # Today is the last of the days, so that `7d` gives seven rows by day.
        return now.date() - timedelta(days=max(count * (7 if unit == "w" else 1) - 1, 0))
    if text.lower() in ("today", "yesterday"):
        return now.date() - timedelta(days=text.lower() == "yesterday")
    return date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text.upper())
