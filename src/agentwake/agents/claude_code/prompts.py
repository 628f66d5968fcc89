"""Telling what a person typed from the other text that Claude Code files under `user`."""

import re

_WRAPPER = re.compile(r"\s*<(ide_opened_file|ide_selection|ide_diagnostics|system-reminder)>")
_NOT_TYPED = re.compile(
    r"<(command-name|local-command-\w+|bash-(?:input|stdout|stderr)|task-notification"
    r"|teammate-message|user-memory-input|user-prompt-submit-hook)[ >]"
)


def split_prompt(text: str) -> tuple[str, str]:
    """The text's leading injected context and the typed prompt after it. Either can be empty."""
    start = 0
    while (wrapper := _WRAPPER.match(text, start)) and (
        end := text.find(closing := f"</{wrapper[1]}>", wrapper.end())
    ) >= 0:
        start = end + len(closing)
    prompt = text[start:].lstrip() if start else text
    opening = prompt.lstrip()
    tag = _NOT_TYPED.match(opening)
    if (tag and f"</{tag[1]}>" in opening) or opening.startswith("[Request interrupted by user"):
        return text, ""
    # A custom slash command opens with its message; a built-in one, with its name.
    if opening.startswith("<command-message>") and (name := tagged(prompt, "command-name")):
        prompt = f"{name} {tagged(prompt, 'command-args')}".strip()
    return text[:start], prompt if opening else ""


def tagged(text: str, tag: str) -> str:
    """What stands between `<tag>` and `</tag>`."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]
