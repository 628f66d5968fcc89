"""Judging one session."""

from collections.abc import Iterable

from msgspec import Struct

from agentwake.detect.finding import Verdict
from agentwake.detect.matching import matches
from agentwake.detect.rows import SessionRows
from agentwake.detect.rules import RuleSet
from agentwake.model import AnyEvent, Session


class Scan(Struct):
    #: Each with its evidence.
    found: list[tuple[Verdict, str]]
    #: The keys of events that still count, though their text is no longer in the transcript.
    lost: set[str]


def scan(rules: RuleSet, session: Session, events: Iterable[AnyEvent]) -> Scan:
    """A rule reports an event once, however many of its rows match."""
    rows = SessionRows(session)
    found: dict[tuple[str, str], tuple[Verdict, str]] = {}
    for rule, matched in matches(rules, rows.of(events)):
        last = matched[-1]
        if not last.inherited and (rule.name, last.key) not in found:
            verdict = Verdict(rule.name, last.key, last.time, last.outcome)
            found[rule.name, last.key] = verdict, rows.evidence(matched)
    return Scan(list(found.values()), rows.lost)
