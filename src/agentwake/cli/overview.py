from datetime import datetime, timedelta, tzinfo

import click
from msgspec import structs
from rich.text import Text

from agentwake.cli import dashboard
from agentwake.cli.output import console, one_line
from agentwake.cli.periods import boundary
from agentwake.cli.scope import Scope, with_scope
from agentwake.history import History
from agentwake.model import SECOND, Selection, Session
from agentwake.pricing import Prices
from agentwake.usage import wording
from agentwake.usage.summary import Priced, by_session, grouped, priced_tallies

_DAYS = 30
_RECENT = 5
_WIDEST = 100


@click.command("overview")
@with_scope
def command(scope: Scope) -> None:
    """Show the last 30 days on one screen. It is the default command."""
    zone, since, until = scope.zone, scope.selection.since, scope.selection.until
    last = (_moment(until - 1, zone) if until else datetime.now(zone)).date()
    first = last - timedelta(days=_DAYS - 1) if since is None else _moment(since, zone).date()
    last = max(first, last)
    selection = structs.replace(
        scope.selection,
        since=since or boundary(str(first), zone, "--since"),
        until=until or boundary(str(last), zone, "--until"),
    )
    with scope.history(for_prices=True) as history:
        priced = priced_tallies(history, Prices.load(scope.settings, history), selection)
        if not priced:
            _say_nothing_found(scope, history, f"from {first} to {last}")
            return
        recent = _recent(history, priced, zone)
    screen, days = console(), grouped(priced, ["day"], zone)
    width = min(screen.width, _WIDEST)
    sections = [
        dashboard.headline(days.totals, first, last),
        dashboard.chart(days.rows, first, last, width),
        dashboard.breakdowns(priced, width),
        dashboard.recent_sessions(recent, width) if recent else (),
        (Text(one_line(note), "dim") for note in wording.cost_notes(days)),
    ]
    blocks = [Text("\n").join(section) for section in sections]
    screen.print(Text("\n\n").join(filter(None, blocks)), width=width)


def _recent(history: History, priced: list[Priced], zone: tzinfo | None) -> list[dashboard.Recent]:
    from agentwake.browse.titles import short_id, title_of

    latest = sorted(by_session(priced), key=lambda item: -_ended(item[0]))[:_RECENT]
    everything = history.sessions(Selection(agents=tuple({s.agent for s, _ in latest})), empty=True)
    titles = history.map(title_of, [session for session, _ in latest])
    return [
        dashboard.Recent(
            f"{_moment(_ended(session), zone):%b %d %H:%M}",
            one_line(short_id(session, everything)),
            session.agent,
            wording.marked_cost(row),
            one_line(title or ("(its files are gone)" if session.gone else "(untitled)")),
        )
        for (session, row), title in zip(latest, titles, strict=True)
    ]


def _say_nothing_found(scope: Scope, history: History, period: str) -> None:
    if not (sessions := history.sessions(structs.replace(scope.selection, since=None))):
        scope.say_where_looked()
        return
    day = _moment(max(map(_ended, sessions)), scope.zone).date()
    print(f"No activity {period}. The latest was on {day}: add --until {day} to see it.")
    print("`agentwake usage` covers all history.")


def _ended(session: Session) -> int:
    return session.ended or session.modified


def _moment(time: int, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(time // SECOND, zone)
