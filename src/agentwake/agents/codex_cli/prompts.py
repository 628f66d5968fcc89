"""Telling what a person typed from the other text that Codex files under `user`."""

import re

from msgspec import Struct

from agentwake.model import Message

_INJECTED = re.compile(r"\s*(?:<\w+_\w+[ >]|<skill>|# AGENTS\.md instructions)")


def looks_injected(text: str) -> bool:
    return bool(_INJECTED.match(text))


class UserItems(Struct):
    """An event after an item makes it a prompt. Only a file without such events needs a guess."""

    has_events: bool = False
    #: Items that wait for that event, with role `user` for a guess. Counting keeps no text here.
    held: list[Message] = []

    def settle(self, prompt: str) -> list[Message]:
        """The items that stood before a prompt's own, which were all context."""
        self.has_events = True
        if self.held and prompt in self.held[-1].text:
            self.held.pop()
        return self.release_as_context()

    def release_as_context(self) -> list[Message]:
        items = self.release()
        for item in items:
            if item.role == "user":
                item.key, item.role = f"{item.key}:context", "system"
        return items

    def release(self) -> list[Message]:
        items, self.held = self.held, []
        return items
