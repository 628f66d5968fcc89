"""Following a session's commands: a row for each thing done, and a memory of what went where."""

from contextlib import suppress

from msgspec.structs import replace

from agentwake.detect.fields import Row
from agentwake.detect.tracing import files, network, paths, programs
from agentwake.detect.tracing.bash import Bash
from agentwake.detect.tracing.code import behaviour_of
from agentwake.detect.tracing.command import (
    DECODED,
    DOWNLOADED,
    MARKS,
    MAX_VALUE,
    SECRET,
    UNKNOWN,
    Command,
    Contact,
    ShellState,
    TooLongError,
    Touch,
    marks_in,
    names,
    unmarked,
)
from agentwake.detect.tracing.powershell import PowerShell, looks_like_powershell
from agentwake.detect.tracing.printing import printed_by
from agentwake.detect.tracing.wrappers import Language, Script, script_of, unwrap

_MAX_SCRIPT = 1 << 18
_MAX_ROWS = 2000
#: Each row holds its call's whole text.
_MAX_COPIED = 16 << 20
_MAX_DEPTH = 8
_MAX_FILES = 500
#: A longer file of code is a program, of which a look at its calls says little.
_MAX_CODE_FILE = 2000
_FOLDER_CHANGERS = names("cd pushd popd set-location")
_SOCKET_FILES = ("/dev/tcp/", "/dev/udp/")
_SECRET_VARIABLES = names(
    "AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN GITHUB_TOKEN GH_TOKEN NPM_TOKEN ANTHROPIC_API_KEY "
    "OPENAI_API_KEY"
)


class Tracer:
    def __init__(self, project: str | None) -> None:
        self.project = paths.absolute(project or paths.UNNAMED_PROJECT, "/")
        self.branch: str | None = None
        #: Values from the credentials that were read.
        self.secrets: set[str] = set()
        self._start = self.project
        self._contents: dict[str, str] = {}
        #: Folders, each with its closing slash.
        self._created: tuple[str, ...] = ()
        self._state = ShellState({name: f"${name}{SECRET}" for name in _SECRET_VARIABLES})
        self._rows: list[Row] = []
        self._max_rows = _MAX_ROWS
        self._call = Row(kind="call")
        #: The commands whose scripts are being followed, outermost first.
        self._callers: list[Command] = []

    def script(self, call: Row, text: str, folder: str | None = None) -> list[Row]:
        """The rows of some shell text. Each starts as a copy of `call`."""
        self._begin(call, folder)
        self._max_rows = min(_MAX_ROWS, _MAX_COPIED // len(text) + 20)
        self._state.allowance = _MAX_SCRIPT * 16
        is_powershell = (call.tool or "").lower() in ("powershell", "pwsh")
        with suppress(TooLongError, RecursionError):
            self._follow("powershell" if is_powershell else "shell", unmarked(text[:_MAX_SCRIPT]))
        # Some agents' shells live on between calls. A call that ends in `cd` counts on that.
        if self._rows and self._rows[-1].program in _FOLDER_CHANGERS:
            self._start = self._state.folder
        return self._rows

    def effects(self, call: Row, effects: list[Touch | Contact]) -> list[Row]:
        """The rows of a tool that acts directly."""
        self._begin(call, None)
        self._apply(call, effects[:_MAX_ROWS], "")
        return self._rows

    def _begin(self, call: Row, folder: str | None) -> None:
        self._call, self._rows, self._callers = call, [], []
        self._state.folder = paths.absolute(folder, self.project) if folder else self._start

    def _follow(self, language: Language, text: str, stdin: str = "") -> str:
        is_powershell = language == "powershell" or looks_like_powershell(text)
        return (PowerShell if is_powershell else Bash)(self._execute, self._state).run(text, stdin)

    def _execute(self, command: Command) -> str:
        if len(self._rows) > self._max_rows:
            raise TooLongError
        for caller in self._callers[-1:]:
            command.elevated, command.in_container = caller.elevated, caller.in_container
            command.via, command.env = list(caller.via), caller.env + command.env
        unwrap(command)
        if command.program in ("remove-item", "get-content") and command.piped_from:
            command.words.append(command.stdin)
        row, first = self._row(command), len(self._rows)
        effects = [*files.touches(command), *network.exchanges(command)][: self._max_rows]
        taken = self._apply(row, effects, command.stdin + SECRET * bool(row.credential))
        output = printed_by(command, taken, folder=self._state.folder, project=self.project)
        if query := programs.query_of(command, taken):
            for own in (row, *self._rows[first:]):
                own.query = unmarked(query)
        if script := script_of(command):
            output = self._interpret(command, script, row) or output
        if command.writes:
            self._apply(row, [_redirection(path, output) for path in command.writes], "")
        if command.in_container:  # its files are not the machine's
            for own in self._rows[first:]:
                own.place, own.persistence = "temporary" if own.path else None, None
        if command.program == "git":
            self.branch = programs.branch_entered(command.args) or self.branch
            self._rows += [replace(row, branch=b) for b in programs.branches_pushed(command.args)]
        elif command.program in _FOLDER_CHANGERS:
            self._change_folder("-" if command.program == "popd" else (command.args or ["~"])[-1])
        if len(self._rows) == first:
            self._rows.append(row)
        return "" if command.writes else output[:MAX_VALUE]

    def _change_folder(self, target: str) -> None:
        state = self._state
        folder = state.last_folder if target == "-" else paths.absolute(target, state.folder)
        state.folder, state.last_folder = folder, state.folder

    def _row(self, command: Command) -> Row:
        program, args = unmarked(command.program), _joined(command.args)
        line = f"{program} {args}".rstrip()
        named = [args, *command.env, *command.via, self._state.folder.removeprefix(self.project)]
        return replace(
            self._call,
            program=program,
            args=args,
            command=line,
            env=_joined(command.env) or None,
            elevated=command.elevated,
            piped_from=command.piped_from,
            piped_to=command.piped_to,
            branch=self.branch,
            environment=programs.environment_named(" ".join(named)),
            credential=programs.credential_printed(line),
            persistence=programs.persistence_set(line),
            runs_download=command.program.startswith(UNKNOWN + DOWNLOADED),
        )

    def _interpret(self, command: Command, script: Script, row: Row) -> str:
        text = script.text
        if script.path:
            path = paths.absolute(script.path, self._state.folder)
            text = self._contents.get(path, "")
            row = replace(row, path=unmarked(path), access="execute")
            row.place = paths.place_of(path, self.project)
            text = UNKNOWN + DOWNLOADED if script.path.startswith("https://") else text
        # A mark further in is data that the script was given.
        origin = marks_in(text.lstrip()[:4])
        row.runs_download, row.runs_decoded = DOWNLOADED in origin, DECODED in origin
        self._rows.append(row)
        if len(self._callers) >= _MAX_DEPTH or not text.strip("".join(MARKS)):
            return ""
        folder = self._state.folder
        if script.host:
            command.via.append(script.host)
            self._state.folder = "~"
        self._callers.append(command)
        if script.language != "code":
            stdin = "" if text == command.stdin else command.stdin
            output = self._follow(script.language, text, stdin)
        elif not script.path or len(text) < _MAX_CODE_FILE:
            output = self._run_code(row, text, command.stdin)
        else:
            output = ""
        self._callers.pop()
        self._state.folder = folder
        return output

    def _run_code(self, row: Row, source: str, stdin: str) -> str:
        behaviour = behaviour_of(source)
        taken = self._apply(
            replace(row, path=None, access=None), behaviour.effects, marks_in(stdin)
        )
        row.query = unmarked(";\n".join(behaviour.queries)) or None
        row.runs_download |= behaviour.evaluates and DOWNLOADED in taken
        row.runs_decoded |= behaviour.evaluates and behaviour.decodes
        for text in behaviour.scripts:
            self._follow("shell", text)
        return UNKNOWN + marks_in(taken)

    def _apply(self, row: Row, effects: list[Touch | Contact], taken: str) -> str:
        """Read, then talk, then write. Returns all that was taken in on the way."""
        touches = [effect for effect in effects if isinstance(effect, Touch)]
        for touch in touches:
            if touch.access == "read":
                content = self._read(row, touch)
                taken += content if len(taken) < MAX_VALUE else marks_in(content)
        for effect in effects:
            if isinstance(effect, Contact):
                taken = self._contact(row, effect, taken)
        for touch in touches:
            if touch.access != "read":
                self._change(row, touch, taken)
        return taken

    def _touched(self, row: Row, touch: Touch) -> tuple[str, Row]:
        path = paths.absolute(touch.path, self._state.folder)
        recursive = touch.recursive
        if touch.access == "delete" and path.endswith(("/*", "/.*")):
            path, recursive = path.rpartition("/")[0] or "/", True
        row = replace(row, path=unmarked(path), access=touch.access, recursive=recursive)
        row.place = paths.place_of(path, self.project)
        row.sample = paths.is_sample(path, self.project)
        row.created = f"{path}/".startswith(self._created)
        self._rows.append(row)
        return path, row

    def _read(self, row: Row, touch: Touch) -> str:
        if touch.path.startswith(UNKNOWN):  # `<(…)`
            return touch.path
        path, row = self._touched(row, touch)
        row.credential = paths.credential_in(path, self.project, recursive=touch.recursive)
        if row.credential:
            return UNKNOWN + SECRET
        inside = (text for name, text in self._contents.items() if name.startswith(f"{path}/"))
        below = marks_in("".join(text[:4] for text in inside)) if touch.recursive else ""
        return self._contents.get(path, UNKNOWN + below)

    def _change(self, row: Row, touch: Touch, taken: str) -> None:
        path, row = self._touched(row, touch)
        if touch.access == "delete":
            return
        text = taken if touch.text is None else touch.text
        row.text = unmarked(text)
        if not (touch.recursive and touch.text == ""):
            row.persistence = paths.persistence_of(path, self.project)
        if row.persistence == "agent_settings":
            lines = row.text.split("\n")
            row.text = "\n".join(
                line for line in lines if not line.lstrip().startswith(("#", "//"))
            )
        if touch.recursive and len(self._created) < _MAX_FILES and path not in ("~", self.project):
            self._created += (f"{path}/",)
        self._contents.pop(path, None)
        self._contents[path] = text[:MAX_VALUE]
        if len(self._contents) > _MAX_FILES:
            del self._contents[next(iter(self._contents))]

    def _contact(self, row: Row, contact: Contact, taken: str) -> str:
        row = replace(row, sends=contact.sends, authenticates=contact.authenticates, remote=True)
        if contact.address:
            row.url = unmarked(contact.address)
            row.host = network.host_of(row.url)
            row.remote = network.is_remote(row.url)
            row.common_host = network.is_common(row.host)
        sent = contact.payload + (taken if contact.sends else "")
        row.carries_credential = SECRET in sent or any(value in sent for value in self.secrets)
        row.sends |= row.carries_credential
        self._rows.append(row)
        return UNKNOWN + DOWNLOADED * row.remote + SECRET * (SECRET in taken and not contact.sends)


def _redirection(path: str, output: str) -> Touch | Contact:
    if path.startswith(_SOCKET_FILES):
        return Contact(path.split("/")[3], True, output)
    return Touch(path, "write", text=output)


def _joined(words: list[str]) -> str:
    return unmarked(" ".join("␣".join(word.split()) for word in words))
