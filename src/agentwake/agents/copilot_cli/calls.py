"""What Copilot's tools do, and how a call of one ended."""

import re

from agentwake.agents.copilot_cli.rows import Data, Failure
from agentwake.model import Action, Outcome

ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("bash", "powershell", "local_shell"), "shell"),
    **dict.fromkeys(("view", "show_file"), "read"),
    **dict.fromkeys(("edit", "create", "apply_patch", "str_replace", "insert"), "write"),
    **dict.fromkeys(("grep", "rg", "glob"), "search"),
    **dict.fromkeys(("web_fetch", "web_search"), "fetch"),
    "task": "delegate",
}

# Releases without `shellExecution` give the status only at the very end of the text.
_EXIT_NOTE = re.compile(rb'with exit code -?[1-9]\d*>"$')
_VIEWING = re.compile(rb'"command\\?":\s*\\?"view\\?"')


def action_of(name: str, arguments: bytes | memoryview) -> Action:
    # Early releases have one tool for files, whose `command` says what it does.
    if name == "str_replace_editor":
        return "read" if _VIEWING.search(arguments) else "write"
    return ACTIONS.get(name, "other")


def outcome_of(completion: Data) -> Outcome:
    if completion.success is False:
        code = completion.error.code if isinstance(completion.error, Failure) else None
        return "denied" if code in ("denied", "rejected") else "failed"
    if completion.shell_execution:
        return "failed" if completion.shell_execution.exit_code else "ok"
    result = completion.result
    return "failed" if result and ends_in_failure(memoryview(result.content)) else "ok"


def ends_in_failure(output: bytes | memoryview) -> bool:
    """Whether a command's output, as a JSON string, reports a status other than zero."""
    return bool(_EXIT_NOTE.search(output[-40:]))
