"""What a table is made of."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import blake2b
from typing import TYPE_CHECKING, Generic, Literal, TypeVar

from msgspec import Struct

from agentwake.model import SECOND, Session

if TYPE_CHECKING:
    from agentwake.tables.catalog import Catalog

Value = str | int | float
Type = Literal["TEXT", "INTEGER", "BIGINT", "DOUBLE"]

_UNKNOWN: dict[Type, Value] = {"TEXT": "", "INTEGER": 0, "BIGINT": 0, "DOUBLE": 0.0}


class Row(Struct):
    """What a row's values are worked out from, each only when a query asks for it."""

    session: Session
    #: Tells it from its session's other rows, however the session grows.
    key: str

    @property
    def rowid(self) -> int:
        """The results of an `OR` are merged by rowid, so it cannot be the row's position."""
        identity = "\0".join((self.session.user, self.session.agent, self.session.id, self.key))
        digest = blake2b(identity.encode(errors="replace"), digest_size=8).digest()
        return int.from_bytes(digest, signed=True)


R = TypeVar("R", bound=Row)


@dataclass(frozen=True)
class Column(Generic[R]):
    name: str
    type: Type
    meaning: str
    compute: Callable[[R], Value | None]
    #: It comes from a conversation, so the ledger does not have it.
    is_text: bool = False

    def value(self, row: R) -> Value:
        return self.compute(row) or _UNKNOWN[self.type]


#: Sessions, each with its rows.
Groups = Iterable[tuple[Session, Iterable[R]]]


@dataclass(frozen=True)
class Table(Generic[R]):
    name: str
    meaning: str
    columns: tuple[Column[R], ...]
    #: The rows of these sessions. The flag says whether text is needed.
    rows: Callable[["Catalog", list[Session], bool], Groups[R]]
    #: A guess at its rows per session, for the query planner.
    weight: int = 1
    #: `--max-rows` applies.
    is_capped: bool = False
    #: It also has rows for sessions whose files are gone, or that have nothing to count.
    covers_all: bool = False

    def needs_text(self, names: Iterable[str]) -> bool:
        return not {column.name for column in self.columns if column.is_text}.isdisjoint(names)


#: Equality on these narrows what is opened.
KEYS = ("agent", "session_id", "username", "transcript_path")


def by_session(
    rows: Callable[["Catalog", Session, bool], Iterable[R]],
) -> Callable[["Catalog", list[Session], bool], Groups[R]]:
    """For a table whose sessions are read one by one, and only when their turn comes."""
    return lambda catalog, sessions, with_text: ((s, rows(catalog, s, with_text)) for s in sessions)


def identity_columns(_: type[R]) -> tuple[Column[R], ...]:
    """The columns that every table starts with."""
    return (
        Column("agent", "TEXT", "The agent, such as claude_code", lambda row: row.session.agent),
        Column("session_id", "TEXT", "The agent's id for the session", lambda row: row.session.id),
        Column("username", "TEXT", "The name of the home folder", lambda row: row.session.user),
    )


def path_column(_: type[R]) -> Column[R]:
    meaning = "The session's main file or database"
    return Column("transcript_path", "TEXT", meaning, lambda row: row.session.path)


def seconds(time: int | None) -> int:
    return (time or 0) // SECOND
