"""Telling a `token_count` that reports a response from one that repeats an earlier count."""

from msgspec import Struct

from agentwake.agents.codex_cli.rows import TokenInfo, TokenUsage

#: Input and output alone, since a newer release repeats an older one's count with more counters.
Mark = tuple[int | None, int | None]

_REMEMBERED_COUNTS = 8


class Counts(Struct):
    #: Each total with its last usage, from just before the latest prompt: a resume can restart it.
    recent: list[tuple[Mark, Mark]] = []
    #: The thread carries on from another, and no model has answered in it yet.
    may_be_inherited: bool = False

    def start_prompt(self) -> None:
        del self.recent[:-1]

    def is_repeat(self, info: TokenInfo, *, has_usage_records: bool) -> bool:
        if info.total_token_usage is None:
            return False
        total, last = count = _mark(info.total_token_usage), _mark(info.last_token_usage)
        is_repeat = (
            (bool(self.recent) and total == self.recent[-1][0])
            # A total can step back to a count that was already written.
            or count in self.recent
            or (self.may_be_inherited and (has_usage_records or total != last))
        )
        self.recent = [*self.recent[1 - _REMEMBERED_COUNTS :], count]
        self.may_be_inherited = False
        return is_repeat


def _mark(usage: TokenUsage | None) -> Mark:
    return (usage.input_tokens, usage.output_tokens) if usage else (None, None)
