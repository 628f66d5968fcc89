import shutil
from contextlib import suppress

import click

from agentwake.cli.output import one_line, warn
from agentwake.cli.periods import clock
from agentwake.cli.scope import Scope, with_scope
from agentwake.errors import AgentwakeError
from agentwake.history import History
from agentwake.model import Session

_LISTED = 10


@click.command("forget")
@click.argument("names", metavar="[ID]...", nargs=-1)
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@with_scope
def command(scope: Scope, names: tuple[str, ...], yes: bool) -> None:
    """Erase sessions or a period from ledger and archive.

    Name sessions by ID, as for `show`, or choose them with --project or --session-id. With --since
    or --until, only what happened in that period is erased. The agents' own files stay as they are,
    and what was erased is never read from them again.
    """
    from agentwake.browse.conversation import session_named
    from agentwake.usage.wording import plural

    selection = scope.selection
    if not all(part.strip() for part in (*names, *selection.session_ids)):
        raise click.UsageError("an id cannot be empty")
    is_chosen = bool(names or selection.session_ids or selection.project)
    if not is_chosen and selection.since is None and selection.until is None:
        raise click.UsageError("say what to forget: an ID, --project, --since or --until")
    scope.require_store("forget")
    with scope.history() as history:
        sessions = history.sessions(selection, empty=True)
        chosen = [session_named(sessions, name) for name in names] or sessions
        erasure = history.erasure(chosen, selection, everywhere=not is_chosen)
        if not erasure.sessions:
            raise AgentwakeError("no session matches, so nothing was erased")
        period = _period(scope)
        subject = f"{period} in " * bool(period) + plural(len(erasure.sessions), "session")
        _describe(scope, history, erasure.sessions)
        for fork in erasure.forks:
            warn(f"the fork {fork} loses what it copied", "note")
        if not (yes or _is_confirmed(f"Erase {subject}, for good?")):
            raise AgentwakeError("nothing was erased; --yes erases without asking")
        erasure.run()
    print(f"Erased {subject}. The agents' own files are unchanged.")


def _period(scope: Scope) -> str:
    since, until = scope.selection.since, scope.selection.until
    if since is None:
        return "" if until is None else f"all before {clock(until, scope.zone)}"
    end = "now" if until is None else clock(until, scope.zone)
    return f"{clock(since, scope.zone)} to {end}"


def _describe(scope: Scope, history: History, sessions: list[Session]) -> None:
    from rich.text import Text

    from agentwake.browse.titles import title_of

    listed = sessions[-_LISTED:]
    if len(sessions) > _LISTED:
        click.echo(f"{len(sessions) - _LISTED:,} earlier ones, and:", err=True)
    agent_width = max(len(session.agent) for session in listed)
    for session, title in zip(listed, history.map(title_of, listed), strict=True):
        start = clock(session.started or session.modified, scope.zone)
        name, title = one_line(session.id[:13]), one_line(title or "(untitled)")
        line = Text(f"{start}  {name:13}  {session.agent:{agent_width}}  {title}")
        line.truncate(shutil.get_terminal_size().columns, overflow="ellipsis")
        click.echo(line.plain, err=True)


def _is_confirmed(question: str) -> bool:
    with suppress(click.Abort):
        return click.confirm(question, err=True)
    click.echo(err=True)
    return False
