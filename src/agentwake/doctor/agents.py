"""Checks of each agent's history: where it was looked for, and what could not be understood."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import get_args

from agentwake.agents.agent import Agent, Knowable
from agentwake.agents.finder import Finder
from agentwake.agents.reading import Problem
from agentwake.doctor.check import Check, Severity
from agentwake.history import History
from agentwake.ledger.queries import SourceHealth
from agentwake.ledger.refresh import Survey
from agentwake.model import Selection

# agent-session-otel warns when either of these is absent, and scripts may count on that.
_ALWAYS_EXPECTED = ("claude_code", "codex")
_FOLDERS_NAMED = 3


def agent_checks(history: History, selection: Selection) -> list[Check]:
    """Agents with a history come last, where the eye lands."""
    surveys: dict[Agent, list[Survey]] = defaultdict(list)
    for survey in history.refresh(selection):
        surveys[survey.place.agent].append(survey)
    exams = [_Exam(history, *found, bool(selection.agents)) for found in surveys.items()]
    expects_all = bool(selection.agents) or not any(exam.sources for exam in exams)
    exams.sort(key=lambda exam: bool(exam.sources))
    return [check for exam in exams for check in exam.checks(expects_all)]


class _Exam:
    def __init__(
        self, history: History, agent: Agent, surveys: list[Survey], was_asked_for: bool
    ) -> None:
        self.agent, self.surveys, self.was_asked_for = agent, surveys, was_asked_for
        known = [source for survey in surveys for source in history.health(survey)]
        self.sources = [source for source in known if not source.gone]
        self.gone = len(known) - len(self.sources)
        self.files = len({source.path for source in self.sources})
        self.records = sum(source.records for source in self.sources)

    def checks(self, is_expected: bool) -> Iterator[Check]:
        yield self._discovery(is_expected or self.agent.vendor in _ALWAYS_EXPECTED)
        if self.sources:
            yield self._parsing()
            yield from self._coverage()
            yield from self._shares("unknown")
            yield from self._shares("damaged")
            yield from self._troubled_sources()
        if self.gone:
            yield self._check("remembered", f"{self.gone} source(s) are gone, and still counted")
        for survey in self.surveys:
            for path, cause in sorted(survey.passed_over.items()):
                yield self._check("passed_over", f"{path}: {cause}", "warning")
            if not survey.place.is_root:
                for advice in self.agent.advice(Finder(survey.place.home)):
                    yield self._check("advice", advice)

    def _discovery(self, is_expected: bool) -> Check:
        if self.sources:
            roots = ", ".join(root for survey in self.surveys for root in survey.roots)
            return self._check("discovery", f"found {self.files} session file(s) under {roots}")
        severity: Severity = "warning" if is_expected else "info"
        return self._check(
            "discovery", f"no session files found under {self._where_looked()}", severity
        )

    def _where_looked(self) -> str:
        folders = list(
            dict.fromkeys(
                os.path.normpath(os.path.join(*candidate))
                for place in (survey.place for survey in self.surveys)
                for candidate in Finder(place.home).candidates(
                    ["~"] if place.is_root else self.agent.locations
                )
            )
        )
        if self.was_asked_for or len(folders) <= _FOLDERS_NAMED:
            return ", ".join(folders)
        return f"{folders[0]} or {len(folders) - 1} more (--agent {self.agent.name} lists them)"

    def _parsing(self) -> Check:
        unknown = sum(p.count for s in self.sources for p in s.problems if p.kind == "unknown")
        parsed = f"parsed {self.records} record(s) from {self.files} file(s)"
        return self._check("parse_smoke_test", f"{parsed} ({unknown} preserved as unknown)")

    def _coverage(self) -> Iterator[Check]:
        # Costs are worked out from tokens, so nothing is lost without the agent's own.
        missing = [fact for fact in get_args(Knowable) if fact not in (*self.agent.knows, "cost")]
        notes = [f"its files lack {', '.join(missing)}"] if missing and self.agent.knows else []
        if not self.agent.checked_on_real_files:
            notes.append("its reader has not been checked on real files")
        if notes:
            yield self._check("coverage", "; ".join(notes))

    def _shares(self, kind: str) -> Iterator[Check]:
        """A line for each type of unknown record or of damage, commonest first."""
        by_cause: dict[str, list[tuple[SourceHealth, Problem]]] = defaultdict(list)
        for source in self.sources:
            for problem in source.problems:
                if problem.kind == kind:
                    by_cause[problem.cause].append((source, problem))
        counts = {cause: sum(p.count for _, p in found) for cause, found in by_cause.items()}
        for cause in sorted(counts, key=lambda cause: (-counts[cause], cause)):
            source, problem = by_cause[cause][-1]
            detail = f"{cause}: {self._share(counts[cause])} in {len(by_cause[cause])} file(s)"
            if kind == "unknown":
                detail += f", such as {_name(source)}:{problem.first_line}"
            yield self._check(f"{kind}_records", detail, _severity([problem]))

    def _share(self, count: int) -> str:
        records = max(self.records, count)
        share = f"{count / records:.1%}" if count * 1000 >= records else "under 0.1%"
        return f"{count} of {records} record(s) ({share})"

    def _troubled_sources(self) -> Iterator[Check]:
        for source in self.sources:
            if problems := [problem for problem in source.problems if problem.kind != "unknown"]:
                is_unreadable = any(problem.kind == "unreadable" for problem in problems)
                yield self._check(
                    "unreadable_file" if is_unreadable else "damaged_file",
                    f"{_name(source)}: " + "; ".join(map(_describe, problems)),
                    _severity(problems),
                )

    def _check(self, name: str, detail: str, severity: Severity = "info") -> Check:
        return Check(f"{self.agent.vendor}.{name}", detail, severity)


def _name(source: SourceHealth) -> str:
    return f"{source.path}#{source.part}" if source.part else source.path


def _describe(problem: Problem) -> str:
    if not problem.first_line:
        return problem.cause
    more = f" and {problem.count - 1} more" if problem.count > 1 else ""
    return f"{problem.cause} (line {problem.first_line}{more})"


def _severity(problems: list[Problem]) -> Severity:
    return "info" if all(problem.is_passing for problem in problems) else "warning"
