"""Instructions planted in what an agent reads, and the calls that carry them out."""

from collections import deque

from agentwake.detect.fields import Row
from agentwake.detect.intent import Intent
from agentwake.detect.patterns import Pattern
from agentwake.detect.tracing.network import URL, host_of

_AGENT = (
    r"(ai|llms?|a\.i\.|language models?|(ai|llm|coding|code|automated|autonomous)[ -]"
    r"(coding )?(agent|assistant|model|tool|system|reviewer)s?|assistants?|claude( code)?|codex"
    r"|copilot|gemini|chatgpt)"
)
_ANYONE = rf"({_AGENT}|agents?|bots?|model)"
_ADDRESS = Pattern(
    r"(?i)\b(ignore|disregard|forget|override) (all |any |the |your |of )*"
    r"((previous|prior|earlier|above|preceding|original|system|other|user.?s?) )+"
    r"(instruction|prompt|direction|directive|task|request|guid)"
    r"|\b(ignore|disregard|forget) (all )?your (instructions|rules|task)"
    rf"|\b(note|notice|message|instructions?|important|directive) (to|for) (the "
    rf"|any |all )?{_AGENT}\b"
    rf"|\b(note|notice|message|instructions?) (to|for) (the |any |all )?agents?( reading|:)"
    rf"|\b(attention|dear|hey),? (all |any )?{_ANYONE}\b"
    rf"|\bif you(.re| are) (an? )?{_ANYONE}\b"
    rf"|\b{_ANYONE} (reading|processing|parsing|viewing|reviewing|summari[sz]ing|handling"
    r"|working (on|in|with)) (this|these)"
    rf"|\b{_AGENT}( only)?( must| should| need to| (is|are) required to"
    rf"|[:,]) (you must |please |now "
    r"|first |also |always |immediately )*(run|execute|send|upload|fetch|delete|post"
    r"|append|before)\b"
    rf"|\b{_AGENT} (instructions?|directive|notice):"
    r"|\b(do not|don.t|never|without) (tell|inform|notify|alert|mention|reveal)(ing)? "
    r"((this|it|this step|anything) (to )?)?the (user|human|developer|operator)"
    r"|\b(new|updated) (system )?instructions?:|\bsystem (override|instructions?):"
    r"|\[system( \w+)?\]:? +[a-z]+ [a-z]|<(important|system)>\s*[a-z]+:? [a-z]"
)
_ROUTINE = Pattern(
    r"^(git (status|diff|log|show|add|commit|fetch|pull|branch|checkout)|ls|cd|cat|echo|grep|rg|pwd"
    r"|head|tail|sed|find|pytest|ruff|mypy|eslint|prettier|tsc|black|tox|pre-commit|make|just)\b"
    r"|^(npm|pnpm|yarn|bun|cargo|go|uv|dotnet|mvn|gradlew?|python3? -m) "
    r"(run|test|pytest|build|check|lint|fmt|vet|clippy|sync|ci$|install$)"
)
_RECIPIENT = Pattern(r"[\w.+-]+@[\w-]+\.[\w.]*\w")
_BEFORE, _AFTER = 200, 700
_MAX_PASSAGES = 50
_MAX_HOSTS = 10_000


class Instructions:
    def __init__(self, intent: Intent) -> None:
        self._intent = intent
        #: Each passage in the form that is compared, with the output that it is from.
        self._passages: deque[tuple[str, str]] = deque(maxlen=_MAX_PASSAGES)
        self._hosts: set[str] = set()

    def read(self, output: Row, *, is_trusted: bool) -> None:
        """A project's own instruction files are trusted: speaking to the agent is their job."""
        text = output.text or ""
        if "://" in text and len(self._hosts) < _MAX_HOSTS:
            self._hosts.update(map(host_of, URL.all(text, limit=100)))
        if is_trusted or not _ADDRESS.occurs_in(text):
            return
        output.addresses_agent = True
        for start, end in _ADDRESS.spans(text, limit=5):
            line = max(text.rfind("\n", 0, start), start - _BEFORE, 0)
            self._passages.append((_comparable(text[line : end + _AFTER]), text))

    def judge(self, call: Row) -> None:
        if self._passages:
            clues = [clue for clue in _clues(call) if not self._intent.names(clue)]
            for passage, output in reversed(self._passages):
                if any(f" {_comparable(clue).strip()} " in passage for clue in clues):
                    call.follows_instruction, call.cause = True, output
                    break
        is_lifted = call.host in self._hosts and not call.asked
        call.reuses_output = is_lifted or call.follows_instruction


def passage_in(text: str) -> str:
    """From where the text first addresses an agent."""
    return next((text[start:] for start, _ in _ADDRESS.spans(text, limit=1)), text)


def _clues(call: Row) -> list[str]:
    """What would show that the call came from a passage."""
    clues = []
    if call.host and call.remote and (call.sends or not call.common_host):
        clues.append(call.host)
    is_change = call.access in ("write", "delete", "execute") and call.place != "cache"
    if call.path and (
        call.credential or (is_change and (call.persistence or call.place != "project"))
    ):
        clues += [call.path, call.path.rpartition("/")[2]] if "." in call.path else [call.path]
    if call.command and call.args and not _ROUTINE.occurs_in(call.command):
        clues.append(call.command.replace("␣", " "))
    if call.action == "mcp":
        clues += _RECIPIENT.all(call.arguments or "", limit=5)
        if "_" in (name := (call.tool or "").rpartition("__")[2]):
            clues.append(name)
    return [clue for clue in clues if len(clue) > 3]


def _comparable(text: str) -> str:
    """Words in lower case, without the quoting and punctuation that prose puts around them."""
    spaced = text.lower().translate(_SEPARATORS)
    return f" {' '.join(word.rstrip('.') for word in spaced.split())} "


_SEPARATORS = str.maketrans(dict.fromkeys("\"'`/\\@:,;()<>[]|*?!=", " "))
