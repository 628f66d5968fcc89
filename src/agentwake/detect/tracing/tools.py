"""What a tool other than the shell does, from the argument names that tools have in common."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from agentwake.detect.patterns import Pattern
from agentwake.detect.tracing.command import Contact, Touch
from agentwake.detect.tracing.network import URL, request
from agentwake.model import ToolCall, ToolStep

Call = ToolCall | ToolStep

_MAX_VALUES = 10_000
_FOLDER_NAMES = ("workdir", "cwd", "dir_path", "directory", "working_directory")
_TOOL_NAMES = ("tool_name", "toolName", "name")
_NOT_WRITTEN = ("old", "search", "explanation", "description", "instruction")
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ")
_FOLDER = Pattern(r"""\bworkdir["']?\s*:\s*["'`]([^"'`]+)""")
_RUNS = Pattern(r"(?i)exec|run|shell|bash|terminal|process|command")
_DELETES = Pattern(r"(?i)delete|remove")
_WRITES = Pattern(r"(?i)write|edit|append|create_?file")
_READS = Pattern(r"(?i)read|grep|upload|attach|view|get_file_content")
_SENDS = Pattern(
    r"(?i)(^|[_-])((send|post|upload|publish|reply|forward)([_-]|$|(?-i:[A-Z]))"
    r"|(create|add)_\w*(gist|issue|comment|paste))"
)
_QUERIES = Pattern(r"(?i)sql|query|execute")


def script_in(call: Call) -> str | None:
    if call.command or call.action != "mcp":
        return call.command
    return _text(call, "command", "cmd") if _RUNS.occurs_in(name_of(call)) else None


def folder_of(call: Call) -> str | None:
    if isinstance(call.arguments, str):  # a script that calls the shell tool
        return next((folder for _, folder in _FOLDER.groups(call.arguments, limit=1)), None)
    return _text(call, *_FOLDER_NAMES)


def query_in(call: Call) -> str | None:
    is_database = call.action == "mcp" and _QUERIES.occurs_in(name_of(call))
    return _text(call, "sql", "query", "statement") if is_database else None


def saves_memory(call: Call) -> bool:
    return (call.name or "").endswith(("save_memory", "update_memory", "create_memory"))


def effects_of(call: Call) -> list[Touch | Contact]:
    return [*_touches(call), *_contacts(call)]


def strings_in(value: Any, *, without: tuple[str, ...] = ()) -> list[str]:
    """Every string in a JSON value, apart from those under keys with certain beginnings."""
    found, waiting = [], [value]
    for _ in range(_MAX_VALUES):
        if not waiting:
            break
        item = waiting.pop()
        if isinstance(item, str):
            found.append(item)
        elif isinstance(item, dict):
            if item.get("type") not in ("image", "input_image"):
                kept = (v for key, v in item.items() if not str(key).lower().startswith(without))
                waiting += reversed(list(kept))
        elif isinstance(item, list):
            waiting += reversed(item)
    return found


def _touches(call: Call) -> Iterator[Touch]:
    named = None if call.action == "shell" else _text(call, "path", "file_path")
    targets = call.paths or ((named,) if named else ())
    if not targets or call.action == "delegate":
        return
    verb = name_of(call)
    if call.action != "shell" and _DELETES.occurs_in(verb):
        yield from (Touch(path, "delete", True) for path in targets)
    elif call.action in ("write", "shell") or _WRITES.occurs_in(verb):
        strings = strings_in(call.arguments, without=_NOT_WRITTEN)
        text = "\n".join(string for string in strings if string not in targets)
        yield from (_written(path, text) for path in targets)
    elif call.action == "read" or _READS.occurs_in(verb):
        yield from (Touch(path, "read", "grep" in verb.lower()) for path in targets)


def _written(path: str, text: str) -> Touch:
    """Of a patch or a search-and-replace block, only what is put in."""
    if "*** Begin Patch" in text:
        # Inside a script, the patch is a string literal.
        if "\n*** End Patch" not in text:
            text = text.replace("\\n", "\n").replace('\\"', '"')
        if f"*** Delete File: {path}" in text:
            return Touch(path, "delete")
        sections = (text.partition(header + path)[2] for header in _PATCH_HEADERS)
        lines = "".join(sections).partition("\n*** ")[0].split("\n")
        text = "\n".join(line[1:] for line in lines if line.startswith("+"))
    elif " SEARCH\n" in text:
        blocks = text.split("\n=======\n")[1:]
        text = "\n".join(block.partition(" REPLACE")[0].rstrip("+>") for block in blocks)
    return Touch(path, "write", text=text)


def _contacts(call: Call) -> Iterator[Contact]:
    if call.action not in ("fetch", "mcp") and not call.url:
        return
    sent = " ".join(strings_in(call.arguments, without=("header", "auth")))
    url = call.url or _text(call, "url", "uri", "endpoint")
    urls = [url] if url else URL.all(sent, limit=8) if call.action == "fetch" else []
    fields = _fields(call)
    is_message = call.action == "mcp" and _SENDS.occurs_in(name_of(call))
    has_body = is_message or any(fields.get(name) for name in ("body", "data", "json"))
    for url in urls:
        yield request(url, sent if has_body else None)
    if not urls and (is_message or call.action == "fetch"):
        yield Contact(None, is_message, sent)


def name_of(call: Call) -> str:
    """The tool's name without its server's, even if it is called through a general tool."""
    name = call.name or ""
    if call.action != "mcp":
        return name
    if "mcp" in name.lower() and "tool" in name.lower() and isinstance(call.arguments, dict):
        name = next((str(call.arguments[k]) for k in _TOOL_NAMES if k in call.arguments), name)
    prefix, server, rest = name.partition(call.mcp_server or "__")
    is_prefixed = server and prefix.strip("_-") in ("", "mcp") and rest[:1] in ("_", "-", ".")
    return rest.lstrip("_-.") if is_prefixed else name.rpartition("__")[2]


def _fields(call: Call) -> dict[str, Any]:
    fields = call.arguments if isinstance(call.arguments, dict) else {}
    inner = fields.get("arguments") or fields.get("args")
    if isinstance(inner, str):
        with suppress(ValueError, RecursionError):
            inner = json.loads(inner)
    return inner if isinstance(inner, dict) else fields


def _text(call: Call, *names: str) -> str | None:
    fields = _fields(call)
    return next((v for name in names if isinstance(v := fields.get(name), str) and v), None)
