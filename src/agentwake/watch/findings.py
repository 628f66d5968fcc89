"""Reporting each finding once."""

import time
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from agentwake import detect
from agentwake.detect import Finding, Level
from agentwake.history import History
from agentwake.locking import exclusively
from agentwake.model import Selection
from agentwake.privacy.redaction import project_label
from agentwake.privacy.secrets import scrub
from agentwake.traces.delivery import Guard
from agentwake.traces.failures import TooLargeError
from agentwake.traces.otlp import LogRecord
from agentwake.traces.resource import Resource
from agentwake.traces.span import span_id

if TYPE_CHECKING:
    from agentwake.traces.client import Client

_BATCH_FINDINGS = 100
_SEVERITIES = {"medium": "WARN", "high": "ERROR", "critical": "FATAL"}


class _Memory:
    """The ids that an outlet has had. Each is noted with its session, and is forgotten with it."""

    def __init__(self, history: History, name: str, selection: Selection) -> None:
        self._notebook = history.notebook(name)
        self._sessions = {
            (s.user, s.agent, s.id): s for s in history.sessions(selection, empty=True)
        }

    def unreported(self, findings: list[Finding]) -> list[Finding]:
        new: list[Finding] = []
        for name, group in groupby(findings, _session_name):
            # Another command may have erased the session just now.
            if session := self._sessions.get(name):
                reported = self._notebook.read(session)
                new += (finding for finding in group if finding.id not in reported)
        return new

    def note(self, findings: list[Finding]) -> None:
        self._notebook.write((self._sessions[_session_name(f)], {f.id: b""}) for f in findings)


class Reporter(Struct, kw_only=True):
    history: History
    selection: Selection
    rules: list[str]
    silenced: list[str]
    level: Level
    include_content: bool
    #: What tells this outlet from others, each of which has its own memory.
    address: str
    outlet: Callable[[Sequence[Finding]], object]
    guard: Guard

    def report_new(self) -> None:
        name = f"findings-{span_id(self.address)}"
        with exclusively(self.history.store, name):
            found = detect.verdicts(self.history, self.selection, self.rules, self.silenced)
            wanted = [finding for finding in found if finding.reaches(self.level)]
            memory = _Memory(self.history, name, self.selection)
            new = memory.unreported(wanted)
            if new and self.include_content:
                new = self._with_evidence(new)
            new = [structs.replace(item, project=project_label(item.project)) for item in new]
            for start in range(0, len(new), _BATCH_FINDINGS):
                self._report(new[start : start + _BATCH_FINDINGS], memory)

    def _with_evidence(self, new: list[Finding]) -> list[Finding]:
        sessions = tuple({finding.session_id for finding in new})
        selection = structs.replace(self.selection, session_ids=sessions)
        found = detect.findings(self.history, selection, self.rules, self.silenced)
        wanted = {(finding.user, finding.id) for finding in new}
        return [finding for finding in found if (finding.user, finding.id) in wanted]

    def _report(self, batch: list[Finding], memory: _Memory) -> None:
        try:
            with self.guard():
                self.outlet(batch)
                memory.note(batch)
        except TooLargeError:
            if len(batch) == 1:
                raise
            self._report(batch[: len(batch) // 2], memory)
            self._report(batch[len(batch) // 2 :], memory)


def send_as_logs(client: "Client", resource: Resource, findings: Sequence[Finding]) -> int:
    """Returns how many the backend rejected."""
    return client.post(client.endpoint.encoding.logs([_record(f, resource) for f in findings]))


def _record(finding: Finding, resource: Resource) -> LogRecord:
    now = time.time_ns() // 1000
    attributes = {
        "gen_ai.conversation.id": scrub(finding.session_id),
        "asot.project": finding.project,
        "asot.finding.agent": finding.agent,
        "asot.finding.id": finding.id,
        "asot.finding.rule": finding.rule,
        "asot.finding.level": finding.level,
        "asot.finding.outcome": finding.outcome,
        "asot.finding.evidence": finding.evidence,
        "asot.finding.advice": finding.advice,
    }
    return LogRecord(
        event_name="asot.finding",
        time=finding.time or now,
        observed=now,
        severity=_SEVERITIES.get(finding.level, "INFO"),
        body=finding.title,
        attributes={name: value for name, value in attributes.items() if value}
        | {"asot.finding.tags": list(finding.tags)},
        resource=resource.of(finding.user),
    )


def _session_name(finding: Finding) -> tuple[str, str, str]:
    return finding.user, finding.agent, finding.session_id
