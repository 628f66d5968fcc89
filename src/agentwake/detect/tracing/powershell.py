"""PowerShell and cmd text as commands. It knows pipelines, groups, strings and variables."""

import re
from collections.abc import Iterator

from agentwake.detect.patterns import Pattern
from agentwake.detect.tracing.command import (
    MAX_VALUE,
    UNKNOWN,
    Command,
    Execute,
    ShellState,
    program_named,
)

# Closing quotes are optional, so that no match is ever tried twice.
_TOKEN = re.compile(
    r"""(?P<blank>[ \t\r]++|`\r?\n|\#[^\n]*+|\d?>&\d)
    |@'\r?\n(?P<verbatim>.*?)(?:\n'@|\Z)
    |@"\r?\n(?P<block>.*?)(?:\n"@|\Z)
    |'(?P<single>(?:[^']|'')*+)'?
    |"(?P<double>(?:[^"`]|`.)*+)"?
    |(?P<method>(?:\.|::)\w++\()
    |(?P<open>[$@]?[({])
    |(?P<close>[)}])
    |(?P<end>[;\n]|&&?|\|\|)
    |(?P<pipe>\|)
    |(?P<redirect>[\d*]?>>?)
    |(?P<word>(?:\$\{[^}\s]*+\}?|(?!(?:\.|::)\w{1,40}\()[^\s'"(){};&|>])++)""",
    re.VERBOSE | re.DOTALL,
)
_VARIABLE = re.compile(r"\$\{?((?:env:)?\w++)\}?", re.IGNORECASE)
_QUOTED = re.compile(r"""'[^']*+'?|"[^"]*+"?|\#[^\n]*+""")
_TELLTALE = Pattern(
    r"(?i)(^|[\n;|(&=])\s*((get|set|add|new|remove|invoke|out|copy|move|start|register|compress"
    r"|clear|format|test|write)-[a-z]+\b|(iex|irm|iwr)[ (]|(rd|rmdir|del|erase) +/[a-z]\b"
    r"|(schtasks|reg)(\.exe)? )|\|\s*iex\b|\$env:|\$profile\b|%(userprofile|appdata)%|\s[a-z]:\\"
)
_METHODS = {
    "downloadstring": ["Invoke-WebRequest"],
    "downloaddata": ["Invoke-WebRequest"],
    "downloadfile": ["Invoke-WebRequest", "-OutFile"],
    "uploadstring": ["Invoke-WebRequest", "-Body"],
    "uploadfile": ["Invoke-WebRequest", "-InFile"],
    "readalltext": ["Get-Content"],
    "readallbytes": ["Get-Content"],
    "writealltext": ["Set-Content", "-Value"],
    "appendalltext": ["Add-Content", "-Value"],
}


def looks_like_powershell(script: str) -> bool:
    """Agents on Windows call their shell tool by the same name as elsewhere."""
    if not _TELLTALE.occurs_in(script):
        return False
    code = script.partition("<<")[0]
    return _TELLTALE.occurs_in(_QUOTED.sub(lambda m: "$env:" * m[0].startswith('"$env:'), code))


class PowerShell:
    def __init__(self, execute: Execute, state: ShellState) -> None:
        self._execute, self._state = execute, state

    def run(self, script: str, stdin: str = "") -> str:
        return "\n".join(self._group(_TOKEN.finditer(script), stdin))

    def _group(self, tokens: Iterator[re.Match[str]], stdin: str = "") -> list[str]:
        """The value of each statement up to the closing bracket."""
        values: list[str] = []
        command = Command([], stdin=stdin)
        target, is_joined, is_call, assigned = command.words, False, False, None
        while True:
            token = next(tokens, None)
            kind = token.lastgroup if token else "close"
            if kind in ("end", "pipe", "close"):
                value = self._finish(command, is_call)
                if kind == "pipe":
                    source = program_named(command.words[0]) if is_call else None
                    command = Command([], stdin=value, piped_from=source)
                else:
                    if assigned:
                        self._state.set(assigned, value)
                    values += [value] if value and not assigned else []
                    command, assigned = Command([]), None
                if kind == "close":
                    return values
                target, is_joined, is_call = command.words, False, False
            elif kind in ("blank", "redirect"):
                target, is_joined = command.writes if kind == "redirect" else target, False
            elif token and kind == "word" and not target and (name := _assigned(token)):
                assigned = name
                command.words += filter(None, [token[0].partition("=")[2]])
                is_call = bool(command.words)
            elif token and not (assigned and not target and token[0] == "="):
                if not command.words:
                    is_call = kind == "word" and token[0][0] not in "$["
                text = self._value(token, tokens)
                if is_joined and target and not (is_call and kind == "open" and len(target) == 1):
                    text = target.pop() * (kind != "method") + text
                target.append(text)
                is_joined = True

    def _finish(self, command: Command, is_call: bool) -> str:
        if is_call or (command.words and command.words[0].endswith((".ps1", ".exe"))):
            return self._execute(command)
        value = " ".join(command.words)
        if command.writes:
            return self._execute(Command(["echo", value], writes=command.writes))
        return value

    def _value(self, token: re.Match[str], tokens: Iterator[re.Match[str]]) -> str:
        kind = token.lastgroup or ""
        if kind == "open":
            return " ".join(self._group(tokens))[:MAX_VALUE] or UNKNOWN
        if kind == "method":
            return self._method(token[0].strip(".:(").lower(), " ".join(self._group(tokens)))
        if kind in ("single", "verbatim"):
            return token[kind]
        return _VARIABLE.sub(lambda m: self._state.get(m[1].lower(), m[0]), token[kind])

    def _method(self, name: str, arguments: str) -> str:
        if name == "frombase64string":
            return self._execute(Command(["base64", "-d"], stdin=arguments))
        if name not in _METHODS:
            return arguments
        first, _, second = (part.strip() for part in arguments.partition(","))
        program, *option = _METHODS[name]
        return self._execute(Command([program, first, *option, *[second] * len(option)]))


def _assigned(token: re.Match[str]) -> str | None:
    """The variable that a statement starting with this word sets."""
    name, equals, _ = token[0].partition("=")
    follows = token.string[token.end() : token.end() + 8].lstrip(" ").startswith("=")
    return name[1:].lower() if name.startswith("$") and (equals or follows) else None
