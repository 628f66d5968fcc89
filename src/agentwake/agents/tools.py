"""The neutral description of a tool call, from the argument names that agents have in common."""

import re
import shlex
from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import unquote

from agentwake.model import ToolCall, ToolStep

Call = TypeVar("Call", ToolCall, ToolStep)

_COMMAND_NAMES = ("command", "cmd", "commands")
_PATH_NAMES = (
    "file_path",
    "filePath",
    "path",
    "paths",
    "files",
    "absolute_path",
    "dir_path",
    "notebook_path",
    "target_file",
)
_SHELLS = ("sh", "bash", "zsh", "dash")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)


def describe(call: Call, arguments: Any) -> Call:
    """Give a call its arguments, and the command, paths and URL that they name."""
    call.arguments = arguments
    fields = arguments if isinstance(arguments, dict) else {"input": arguments}
    if call.action == "shell":
        call.command = next(filter(None, (_command(fields, name) for name in _COMMAND_NAMES)), None)
    elif call.action != "delegate":
        call.paths = tuple(path for name in _PATH_NAMES for path in _paths(fields.get(name)))
    if call.action == "write" and not call.paths:
        call.paths = patched_paths("\n".join(v for v in fields.values() if isinstance(v, str)))
    if isinstance(url := fields.get("url"), str):
        call.url = url
    return call


def describe_wrapped(call: Call, arguments: Any, inner: Any) -> Call:
    """For a tool that calls an MCP tool: the paths and URL are in the `inner` arguments."""
    describe(call, inner).arguments = arguments
    return call


def _command(fields: dict[str, Any], name: str) -> str | None:
    value = fields.get(name)
    if name == "commands" and isinstance(value, list):
        return "\n".join(filter(None, map(shell_text, value)))
    return shell_text(value)


def shell_text(command: Any) -> str | None:
    """A command given as text or as an argument list, as one would type it."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else None
    words = [str(word) for word in command]
    if len(words) == 3 and words[0].rpartition("/")[2] in _SHELLS and words[1] in ("-c", "-lc"):
        return words[2]
    return shlex.join(words)


def _paths(value: Any) -> Iterator[str]:
    for item in value if isinstance(value, list) else (value,):
        path = item.get("path") if isinstance(item, dict) else item
        if path and isinstance(path, str):
            yield plain_path(path)


def patched_paths(patch: str) -> tuple[str, ...]:
    """The files that a patch in the `apply_patch` format touches."""
    return tuple(path.strip() for path in _PATCHED_FILE.findall(patch))


def plain_path(location: str) -> str:
    """The path in a `file://` or `vscode-remote://` URI; anything else as it is."""
    if not location.startswith(("file://", "vscode-remote://")):
        return location
    path = unquote(location.partition("://")[2].partition("/")[2])
    return path if path[1:2] == ":" else f"/{path}"


def mcp_server_of(name: str) -> str | None:
    """The server in a name of the form `mcp__<server>__<tool>`."""
    return name.split("__")[1] or None if name.startswith("mcp__") else None
