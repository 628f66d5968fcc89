"""Secrets that surface in a session."""

from agentwake.detect.fields import Row
from agentwake.detect.patterns import Pattern
from agentwake.privacy.secrets import Secret, find_secrets
from agentwake.privacy.values import Look, look_of

_MAX_VALUES = 200
_MIN_LENGTH = 8
# The scrubber hides these to be safe, but nobody has to rotate them.
_PLACEHOLDER = Pattern(r"(?i)example|dummy|placeholder|your[_-]|changeme|redacted|xxxx|\.\.\.")
_LOCAL_SERVICE = ("@localhost", "@127.0.0.1")
_SHORT_LIVED = ("eyJ", "sk_test_", "rk_test_")
_SETTING = Pattern(
    r"""(?im)(?:secret|token|passw|key|auth)\w*["']?\s*[=: ]\s*["']?([\w+/=.!@#%^&*-]{12,})"""
    r"|^(?:\s*\d+\W+)?([\w+/]{60,76})$"
)


class Exposure:
    def __init__(self) -> None:
        self._seen: set[str] = set()

    def note(self, row: Row, text: str) -> None:
        """Mark the row with the secrets that the session has not shown before."""
        labels: dict[str, None] = {}
        for secret in find_secrets(text):
            if (value := text[secret.start : secret.end]) not in self._seen:
                self._seen.add(value)
                labels[secret.label] = None
                row.secret_certain = row.secret_certain or _is_certain(row, text, secret)
        row.secret = " ".join(labels) or None


def values_in(credential: str) -> set[str]:
    """What a later call could copy from a credential's text."""
    found = [credential[secret.start : secret.end] for secret in find_secrets(credential)]
    named = [value or line for _, value, line in _SETTING.groups(credential, limit=_MAX_VALUES)]
    return {
        value
        for values, least in ((found, Look.MIXED), (named, Look.HEX))
        for value in values[:_MAX_VALUES]
        if len(value) >= _MIN_LENGTH and look_of(value) >= least
    }


def _is_certain(row: Row, text: str, secret: Secret) -> bool:
    value = text[secret.start : secret.end]
    # A key block counts only with a body: programs that handle keys hold its first line.
    body = value.partition("KEY-----")[2].partition("-----")[0] if "KEY-----" in value else value
    if (
        len(body.strip()) < 6
        or _PLACEHOLDER.occurs_in(body)
        or text.startswith(_LOCAL_SERVICE, secret.end)
    ):
        return False
    has_own_shape = bool(find_secrets(value))
    if row.kind in ("prompt", "user_command"):
        return has_own_shape or look_of(value) >= Look.MIXED
    if has_own_shape:
        return not value.startswith(_SHORT_LIVED)
    return bool(row.credential) and look_of(value) >= Look.HEX
