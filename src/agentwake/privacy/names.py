"""What the name of a variable, key, header or flag says about its value."""

import re
from enum import Enum, auto
from functools import lru_cache

from agentwake.privacy.values import words_of


class Hint(Enum):
    #: Whatever a person may have chosen.
    PASSWORD = auto()
    #: `client_secret`, `api_key`, `access_token`.
    SECRET = auto()
    #: `token`, `stripe_key`: as often something else.
    TOKEN = auto()
    #: `key`, `salt`: mostly something else.
    KEY = auto()
    #: `sig`, `code`: secret only in a URL's query.
    PARAMETER = auto()
    COOKIE = auto()


#: How the names end that `hint_of` knows. This and the function must agree.
NAME_ENDING = (
    r"(?:(?i:pass(?:word|wd|phrase|code|wort)?|pwd|secret|token|key|credential)"
    r"(?:[0-9]{1,2}|(?:[_.-][A-Za-z0-9]+){1,2}|(?:[A-Z][a-z]+){1,2})?"
    r"|(?i:passwords|secrets|credentials|creds|api_?keys|auth|authorization|cookies?|bearer|jwt|psk"
    r"|mnemonic|salt|pepper|dockerconfigjson|signature|pw|[_.-](?:pat|sk))"
    r"|sessionid|SESS(?:ION)?ID|\.sid|[?&;](?:sig|code|appid)|honeycomb-team)"
)

_HINTS = {
    Hint.PASSWORD: r"pass(?:word|wd|phrase|code|wort)s?|\b(?:db|require|ssh|store|key|user)?pass"
    r"|pwd|\bpw|\bpsk|mnemonic|masterauth",
    Hint.SECRET: r"secrets?|(?:api|secret|access|private|auth|account|master|encryption|signing"
    r"|subscription|licen[sc]e|app|application|admin|shared|role|client) ?keys?"
    r"|(?:api|access|auth|refresh|session|bearer|bot|secret|private|security|id|oauth) ?token"
    r"|authorization|honeycomb team",
    Hint.TOKEN: r"token|\w key|credentials?|\bcreds|\bbearer|\bjwt|\w (?:pat|sk)|\bauth|\bpepper"
    r"|sessid|\bj?sessionid|connect sid|dockerconfigjson",
    Hint.KEY: r"\bkey|\bsalt",
    Hint.PARAMETER: r"\bsig|signature|^code|^appid",
    Hint.COOKIE: r"cookies?",
}
_HINT = re.compile("|".join(f"(?P<{hint.name}>{ending})$" for hint, ending in _HINTS.items()))
# Words that may follow the telling one and leave it the same thing.
_VARIANT = re.compile(
    r"(?: (?:\d+|v|b|value|val|str|string|data|base|hex|raw|plain|text|plaintext|old|new|confirm"
    r"|confirmation|prod|production|live|dev|test|staging|stage|local|primary|secondary|backup"
    r"|admin|root|ro|rw))+$"
)
_NOT_SECRET = re.compile(
    r"\b(?:public|pub|publishable|site|host|foreign|sort|partition|row|range|cache|idempotency|dedup"
    r"|object|s 3|storage|lookup|map|index|unique|routing|translation|project|issue|gpg|kms|page"
    r"|next|continuation|pagination|cursor|sync|resume|cancel|cancellation|request|lock|design"
    r"|eos|bos|pad|unk|sep|mask|start|end|stop|max|min|first|last|per|public key|socket)"
    r" (?:key|token)$"
    r"|^(?:is|has|use|show|hide|no|num|redacted) |\b(?:hashed|old ?pwd$)"
    r"|\b(?:first|second|render|single|multi|compiler|tests?) pass$"
)
# `API_KEY_OPENAI` says whose it is, but these say that it is something about the secret.
_QUALIFIED = re.compile(
    r"(?:password|secret|api key|\btoken) (?!(?:ids?|uuid|hash|sha|digest|checksum|fingerprint"
    r"|name|arn|ref|version|url|uri|file|path|dir|type|prefix|suffix|address|mint|contract|account"
    r"|endpoint|header|field|label|pattern|regex|algorithm|etag|at|expiry|expires|hint)$)[a-z]+$"
)


@lru_cache(maxsize=4096)
def hint_of(name: str) -> Hint | None:
    words = _VARIANT.sub("", " ".join(words_of(name)))
    if _NOT_SECRET.search(words):
        return None
    if found := _HINT.search(words):
        return Hint[str(found.lastgroup)]
    return Hint.TOKEN if name.isupper() and _QUALIFIED.search(words) else None
