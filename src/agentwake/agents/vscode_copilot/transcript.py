"""The extension's own copy of a chat, in Copilot CLI's event format but with VS Code's tools."""

from collections.abc import Iterator
from pathlib import PurePath

from msgspec import Raw

from agentwake.agents.copilot_cli.log import EventLog
from agentwake.agents.copilot_cli.rows import Row
from agentwake.agents.editors import workspace_folder
from agentwake.agents.vscode_copilot.calls import action_of
from agentwake.model import Action, AnyEvent, SessionFacts


class Transcript(EventLog):
    def action_of(self, name: str, arguments: Raw) -> Action:
        return action_of(name)

    def workspace(self, start: Row) -> Iterator[AnyEvent]:
        storage = str(PurePath(self.reading.source.path).parents[2])
        project = workspace_folder(self.reading, storage)
        yield SessionFacts(self.reading.key("workspace"), None, project_path=project)
