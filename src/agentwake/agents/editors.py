"""The folders that VS Code and the editors built on it have in common."""

import os

from msgspec import Struct
from msgspec.json import Decoder

from agentwake.agents.reading import Reading
from agentwake.agents.tools import plain_path

_EDITORS = "{Code,Code - Insiders,Code - OSS,VSCodium,Cursor,Windsurf,Windsurf - Next,Devin}"
_SERVERS = (
    "{.vscode-server,.vscode-server-insiders,.vscodium-server,.cursor-server,.windsurf-server}"
)


class _Workspace(Struct):
    folder: str | None = None
    #: The file that lists a window's several folders.
    workspace: str | None = None


_WORKSPACE = Decoder(_Workspace)


def in_editors(path: str) -> tuple[str, ...]:
    """The locations of a path below every editor's `User` folder, local or on a remote host."""
    return f"<app>/{_EDITORS}/User/{path}", f"~/{_SERVERS}/data/User/{path}"


def workspace_folder(reading: Reading, storage: str) -> str | None:
    """The project that a folder in `workspaceStorage` belongs to."""
    workspace = reading.side_document(_WORKSPACE, os.path.join(storage, "workspace.json"))
    if workspace and workspace.folder:
        return plain_path(workspace.folder)
    if workspace and workspace.workspace:
        return plain_path(workspace.workspace).rpartition("/")[0]
    return None
