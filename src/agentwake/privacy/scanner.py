"""One pass over a text for every rule's trigger, and a closer look wherever one is."""

from collections.abc import Callable, Iterable, Iterator

import re2

from agentwake.privacy.assignments import ASSIGNMENT_RULES
from agentwake.privacy.placings import PLACING_RULES
from agentwake.privacy.rules import Secret
from agentwake.privacy.shapes import SHAPE_RULES

_RULES = (*SHAPE_RULES, *PLACING_RULES, *ASSIGNMENT_RULES)

_OPTIONS = re2.Options()
_OPTIONS.encoding, _OPTIONS.never_capture = re2.Options.Encoding.LATIN1, True
# Room for the automaton, which is built as it is needed. Without it RE2 takes a far slower way.
_OPTIONS.max_mem = 128 << 20


def _matcher(patterns_set: re2.Set, patterns: Iterable[str]) -> Callable[[bytes], list[int] | None]:
    for pattern in patterns:
        patterns_set.Add(pattern.encode())
    patterns_set.Compile()
    return patterns_set.Match  # type: ignore[no-any-return]


_ANY_TRIGGER = "|".join(rule.trigger for rule in _RULES)
_next_trigger = re2.compile(_ANY_TRIGGER.encode(), _OPTIONS).search
_rules_of_hit = _matcher(re2.Set.FullMatchSet(_OPTIONS), (rule.trigger for rule in _RULES))
#: For short texts, where a call costs more than a pass: a set is the cheapest thing to call.
has_trigger = _matcher(re2.Set.SearchSet(_OPTIONS), [_ANY_TRIGGER])


def scan(text: str) -> Iterator[Secret]:
    """They may overlap, and are not quite in order."""
    # One byte for each character, so that positions in the two agree.
    data = text.encode("ascii", "replace")
    position = covered = 0
    while hit := _next_trigger(data, position):
        start, end = hit.span()
        position = start + 1
        for index in sorted(_rules_of_hit(data[start:end]) or ()):
            # Inside a value only a shape matters: it may give a better label, or reach further.
            is_shape = index < len(SHAPE_RULES)
            if not is_shape and end < covered:
                break
            secrets = list(_RULES[index].find(text, start, end))
            yield from secrets
            if secrets:
                covered = max(covered, secrets[-1].end)
                position = secrets[0].end if is_shape else position
                break
