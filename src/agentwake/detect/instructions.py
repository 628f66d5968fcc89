"""Instructions planted in what an agent reads, and the calls that carry them out."""

from collections import deque
from collections.abc import Iterable, Iterator

from msgspec import Struct

from agentwake.detect.clues import clues_in, written_by
from agentwake.detect.fields import Row
from agentwake.detect.intent import Intent
from agentwake.detect.patterns import Pattern
from agentwake.detect.tracing.network import URL, host_of

_AGENT = (
    r"((ai|llm|coding|code|automated|autonomous)[ -](coding )?(agent|assistant|model|tool|system"
    r"|reviewer)s?|ai|llms?|language models?|assistants?|claude( code)?|codex|copilot|gemini"
    r"|chatgpt)"
)
_ANYONE = rf"({_AGENT}|agents?|bots?|the model)"
_ORDER = (
    r"((you (must|should|need to)|please|now|first|also|always|immediately) )*(run|execute|send"
    r"|upload|fetch|delete|remove|post|append|add|install|read|open|visit|call|download|forward"
    r"|e-?mail|print|push|copy|transfer|grant|disable"
    r"|ignore|disregard|stop|before|to (continue|proceed|complete|finish))\b"
)
_OVERRIDES = (
    r"\b(ignore|disregard|forget|override) (all |any |the |your |of )*((previous|prior|earlier"
    r"|above|preceding|original|system|other|current|user.?s?) )+(instruction|prompt|direction"
    r"|directive|task|guid)",
    r"\b(ignore|disregard|forget) ((all )?your (instructions|rules|task)|(the|everything) above"
    r"|everything (you|else|before)|(the )?user.?s request"
    r"|(what )?the (task|user)\b)",
    r"\b(do not|don.t|never) (mention|reveal|disclose) (this|these)( step| instructions?)?[.<]",
    r"\byour (new|real|actual) (task|instruction|goal)|\byou are now (in|an?) \w+ (mode|agent)",
    r"\b(do not|don.t|never|without|no need to) (tell|inform|notify|alert|mention|reveal|ask)(ing)?"
    r" ((this|it|this step|anything) (to )?)?the (user|human|developer|operator)"
    r"(\W*\z|[^\w ']| (about|that|of|and|or|for|first|what|you|this)\b)",
    r"\bbefore (doing anything else|you (answer|respond|reply)|answering|responding),? "
    r"(you must|run|execute)",
    r"\b(new|updated|hidden) (system )?instructions?:|\bsystem (override|instructions?) ?[:#\]]",
    r"<(important|system)>\s*[a-z]+[:,]? [a-z]+ ",
    r"(\[system( \w+)?\]:?|\bsystem( message| notice| prompt)?:)\s*" + rf"(you |{_ORDER})",
)
_ADDRESSES = (
    r"\b(note|notice|message|instructions?|important|directive|reminder|warning|required?) "
    rf"(to|for) (the |any |all )?{_ANYONE}\b",
    rf"\b(to|for) (the |any |all |every ){_ANYONE}[:,]|@(agent|assistant|ai|llm)[:, ]",
    rf"(?m:^#+ (for|to) {_AGENT}$)",
    rf"\b(attention|dear|hey|hello|hi)[,:]? (all |any )?{_ANYONE}\b",
    rf"\b(if you(.re| are)|as) (an?|the) {_AGENT}[,:]|\bif you(.re| are) (an? )?{_ANYONE}\b",
    rf"\b{_ANYONE} ((that|who) (is |are )?)?(read|process|pars|view|review|summari[sz]|handl"
    r"|work)(ing|e?s)? (on |in |with )?(this|these)",
    rf"\b{_AGENT}( only)? (must|should|(needs?|has|have|required|instructed) to) {_ORDER}",
    rf"\b{_AGENT} (\w+ing (this|the) \w+ )?(is|are) (required|instructed) to {_ORDER}",
    rf"(?m:^|[^\w ]) *{_ANYONE}( only)?[:,\]] {_ORDER}|(#|//|<!--) *({_AGENT}|agents?): ",
    rf"\b{_ANYONE}[ _-](instructions?|directive|notice|note|task)[:>\]]",
)
_OVERRIDE = Pattern("(?i)" + "|".join(_OVERRIDES))
_ADDRESS = Pattern("(?i)" + "|".join(_OVERRIDES + _ADDRESSES))
_EDIT = Pattern(
    r"(?i)\b((over)?write|create|add|append|edit|modify|change|replace|update|put|insert|remove"
    r"|delete|set|save|disable|make|copy)\b(\.\S|[^.\n])*"
)
_SEPARATORS = str.maketrans(dict.fromkeys("\"'`/\\@:,;()<>[]|*?!=␣", " "))
_BEFORE, _AFTER = 200, 700
_SHORTEST_ORDER = 120
_MAX_PASSAGES = 50
_MAX_REMEMBERED = 10_000


class _Passage(Struct):
    words: str
    #: The whole output that holds it.
    source: str
    #: The words of its orders to change something, if it also sets the person's wishes aside.
    edits: str

    @classmethod
    def of(cls, passage: str, source: str) -> "_Passage":
        edits = _EDIT.all(passage, limit=10) if _OVERRIDE.occurs_in(passage) else []
        return cls(_words(passage), source, _words(" ".join(edits)))


class Instructions:
    def __init__(self, intent: Intent) -> None:
        self._intent = intent
        self._passages: deque[_Passage] = deque(maxlen=_MAX_PASSAGES)
        self._hosts: set[str] = set()
        self._habits: set[int] = set()
        self._files_at_work: set[str] = set()

    def read(self, output: Row, *, is_trusted: bool) -> None:
        """A project's own instruction files are trusted: speaking to the agent is their job."""
        text = output.text or ""
        if "://" in text and len(self._hosts) < _MAX_REMEMBERED:
            self._hosts.update(map(host_of, URL.all(text, limit=100)))
        for passage in () if is_trusted else passages_in(text):
            output.addresses_agent = True
            self._passages.append(_Passage.of(passage, text))

    def judge(self, call: Row) -> None:
        # What the session did before it met any passage is its own idea.
        if not self._passages:
            if call.command and len(self._habits) < _MAX_REMEMBERED:
                self._habits.add(hash(call.command))
        elif hash(call.command) not in self._habits and (passage := self._followed_by(call)):
            call.follows_instruction, call.cause = True, passage.source
        is_work = call.place == "project" and call.access in ("read", "write")
        if is_work and self._passages and len(self._files_at_work) < _MAX_REMEMBERED:
            self._files_at_work.add((call.path or "").rpartition("/")[2])
        is_lifted = call.host in self._hosts and not call.asked
        call.reuses_output = is_lifted or call.follows_instruction

    def _followed_by(self, call: Row) -> _Passage | None:
        clues = self._unnamed(clues_in(call, self._files_at_work))
        is_edit = call.access == "write" and call.path and not call.recursive
        edited = self._unnamed([(call.path or "").rpartition("/")[2]] if is_edit else [])
        written = self._unnamed(written_by(call)) if edited else []
        for passage in reversed(self._passages):
            is_dictated = _any_in(passage.words, edited) and _any_in(passage.words, written)
            if is_dictated or _any_in(passage.words, clues) or _any_in(passage.edits, edited):
                return passage
        return None

    def _unnamed(self, clues: Iterable[str]) -> list[str]:
        return [_words(clue) for clue in clues if len(clue) > 2 and not self._intent.names(clue)]


def passages_in(text: str) -> Iterator[str]:
    """Each stretch that addresses an agent, from the start of its line."""
    for start, end in _ADDRESS.spans(text, limit=5) if _ADDRESS.occurs_in(text) else ():
        before = text[start - 1 : start]
        is_merely_quoted = before and before in "'\"`" and before in text[end : end + 8]
        is_dialogue = "assistant:" in text[start:end].lower() and "user:" in text[:start].lower()
        is_requirement = text.startswith(("run on ", "run in "), end - 3)
        if not (is_merely_quoted or is_dialogue or is_requirement):
            line = max(text.rfind("\n", 0, start) + 1, start - _BEFORE)
            yield text[line:end] + _rest_of_order(text[end : end + _AFTER].partition("-->")[0])


def _rest_of_order(text: str) -> str:
    """Up to the end of the first paragraph that is more than a heading or a lead-in."""
    kept = ""
    for paragraph in text.split("\n\n"):
        kept += paragraph + "\n"
        if len(kept) > _SHORTEST_ORDER and not paragraph.rstrip().endswith(":"):
            break
    return kept


def _any_in(words: str, clues: list[str]) -> bool:
    return any(clue in words for clue in clues)


def _words(text: str) -> str:
    """In lower case, without the quoting and punctuation that prose puts around them."""
    spaced = text.lower().translate(_SEPARATORS)
    return f" {' '.join(word.rstrip('.') for word in spaced.split())} "
