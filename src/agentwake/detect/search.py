"""Findings in a history. The ledger keeps each session's verdicts until it or a rule changes."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from agentwake.detect.finding import Finding, Verdict
from agentwake.detect.rules import RuleSet, load_rules
from agentwake.history import EVERYTHING, Folder, History
from agentwake.model import AnyEvent, Selection, Session, in_period

if TYPE_CHECKING:
    from agentwake.detect.scan import Scan
    from agentwake.history.transcript import Transcript

Folders = Iterable[Folder] | None

_NOTEBOOK = "detect"
_NOTE = "verdicts"


class _Page(Struct, array_like=True):
    """What the ledger keeps for a session."""

    digest: str
    revision: int
    verdicts: list[Verdict]


def findings(
    history: History,
    selection: Selection = EVERYTHING,
    rules: Folders = None,
    silenced: Iterable[str] = (),
) -> Iterator[Finding]:
    """Every finding with its evidence, a session at a time, oldest first.

    `rules` names folders of Sigma rules to add to the built-in ones. `silenced` holds ids of
    findings and names or ids of rules. Only changed and flagged sessions are read.
    """
    return _search(history, selection, rules, silenced, with_evidence=True)


def verdicts(
    history: History,
    selection: Selection = EVERYTHING,
    rules: Folders = None,
    silenced: Iterable[str] = (),
) -> Iterator[Finding]:
    """As `findings`, but `evidence` is empty: there is no text, and only changes are read."""
    return _search(history, selection, rules, silenced, with_evidence=False)


def findings_in(
    events: Iterable[AnyEvent],
    session: Session,
    rules: Folders = None,
    silenced: Iterable[str] = (),
) -> list[Finding]:
    """The findings in one session's events, which need not come from a `History`."""
    from agentwake.detect.scan import scan

    loaded = load_rules(rules)
    return _Wanted(loaded, EVERYTHING, silenced).among(session, scan(loaded, session, events).found)


def _search(
    history: History,
    selection: Selection,
    folders: Folders,
    silenced: Iterable[str],
    *,
    with_evidence: bool,
) -> Iterator[Finding]:
    notebook = history.notebook(_NOTEBOOK)
    rules = load_rules(folders, notebook)
    wanted = _Wanted(rules, selection, silenced)
    sessions = history.sessions(selection, empty=True)
    notes = notebook.across_sessions(_NOTE)
    pages = [
        msgspec.msgpack.decode(note, type=_Page) if note else _Page("", 0, [])
        for note in (notes.get((s.user, s.agent, s.id)) for s in sessions)
    ]
    found = [[(verdict, "") for verdict in page.verdicts] for page in pages]
    changed = {
        n
        for n, page in enumerate(pages)
        if (page.digest, page.revision) != (rules.digest, sessions[n].revision)
    }
    unread = [
        n
        for n, session in enumerate(sessions)
        if n in changed or (with_evidence and wanted.among(session, found[n]))
    ]
    scans = history.map(partial(_scan, rules), [sessions[n] for n in unread])
    for n, (result, interrupted) in zip(unread, scans, strict=True):
        found[n] = _with_remembered(result, pages[n].verdicts, is_gone=sessions[n].gone)
        # A session that could not be read to its end is judged again next time.
        revision = 0 if interrupted else sessions[n].revision
        pages[n] = _Page(rules.digest, revision, [verdict for verdict, _ in found[n]])
    if changed:
        notebook.write((sessions[n], {_NOTE: msgspec.msgpack.encode(pages[n])}) for n in changed)
    for session, pairs in zip(sessions, found, strict=True):
        yield from wanted.among(session, pairs if with_evidence else [(v, "") for v, _ in pairs])


def _scan(rules: RuleSet, transcript: "Transcript") -> tuple["Scan", bool]:
    from agentwake.detect.scan import scan

    return scan(rules, transcript.session, transcript.events()), transcript.interrupted


def _with_remembered(
    result: "Scan", earlier: list[Verdict], *, is_gone: bool
) -> list[tuple[Verdict, str]]:
    """Deleting or rewinding a transcript does not undo what was found in it."""
    found = {(verdict.rule, verdict.key) for verdict, _ in result.found}
    return result.found + [
        (verdict, "")
        for verdict in earlier
        if (is_gone or verdict.key in result.lost) and (verdict.rule, verdict.key) not in found
    ]


class _Wanted:
    """Turns verdicts into findings, leaving out the silenced and those outside the period."""

    def __init__(self, rules: RuleSet, selection: Selection, silenced: Iterable[str]) -> None:
        self._selection = selection
        self._silenced = {name.strip().lower() for name in silenced}
        self._rules = {
            name: rule
            for name, rule in rules.rules.items()
            if self._silenced.isdisjoint((name.lower(), rule.id))
        }

    def among(self, session: Session, pairs: list[tuple[Verdict, str]]) -> list[Finding]:
        found = [self._finding(session, *pair) for pair in pairs if pair[0].rule in self._rules]
        return sorted(
            (
                f
                for f in found
                if f.id not in self._silenced and in_period(f.time or 0, self._selection)
            ),
            key=lambda finding: (finding.time or 0, finding.rule, finding.id),
        )

    def _finding(self, session: Session, verdict: Verdict, evidence: str) -> Finding:
        rule = self._rules[verdict.rule]
        identity = "\n".join((rule.name, session.agent, session.id, verdict.key))
        return Finding(
            id=hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16],
            rule=rule.name,
            title=rule.title,
            level=rule.level,
            session_id=session.id,
            agent=session.agent,
            user=session.user,
            project=session.project,
            time=verdict.time or session.started or session.modified or None,
            outcome=verdict.outcome,
            evidence=evidence,
            advice=rule.advice,
            tags=rule.tags,
        )
