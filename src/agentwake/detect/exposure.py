"""Secrets that surface in a session."""

from agentwake.detect.fields import Row
from agentwake.detect.patterns import Pattern
from agentwake.privacy.secrets import find_secrets

_MAX_VALUES = 200
_MIN_LENGTH = 12
_PLACEHOLDER = Pattern(
    r"(?i)example|sample|dummy|fake|placeholder|your[_-]|changeme|redacted|xxxx|\.\.\.|0{8}"
    r"|^[sprw]k_test_"
)
_SETTING = Pattern(
    r"""(?im)(?:secret|token|passw|key|auth)\w*["']?\s*[=: ]\s*["']?([\w+/=.!@#%^&*-]{12,})"""
    r"|^(?:\s*\d+\W+)?([\w+/]{60,76})$"
)
_CONTEXTUAL = Pattern(r"password|header|parameter|flag|assignment|value|credential|cookie|url|jwt")


class Exposure:
    def __init__(self) -> None:
        self._seen: set[str] = set()

    def note(self, row: Row, text: str) -> None:
        """Mark the row with the secrets that the session has not shown before."""
        labels: dict[str, None] = {}
        for secret in find_secrets(text):
            value = text[secret.start : secret.end]
            if value not in self._seen:
                self._seen.add(value)
                labels[secret.label] = None
                is_known = bool(row.credential) or not _CONTEXTUAL.occurs_in(secret.label)
                is_real = _looks_random(value) if is_known else False
                row.secret_certain |= is_real
                if row.kind == "prompt" and not _PLACEHOLDER.occurs_in(value):
                    row.secret_certain = True
        row.secret = " ".join(labels) or None


def values_in(credential: str) -> set[str]:
    """What a later call could copy from a credential's text."""
    values = [credential[secret.start : secret.end] for secret in find_secrets(credential)]
    values += [named or line for _, named, line in _SETTING.groups(credential, limit=_MAX_VALUES)]
    return {value for value in values[:_MAX_VALUES] if len(value) >= _MIN_LENGTH}


def _looks_random(value: str) -> bool:
    # A key block counts only with a body; programs that handle keys hold its first line.
    body = value.partition("KEY-----")[2].partition("-----")[0] if "KEY-----" in value else value
    is_varied = len(set(body)) >= 10 and any(map(str.isdigit, body))
    return len(body) >= _MIN_LENGTH and is_varied and not _PLACEHOLDER.occurs_in(body)
