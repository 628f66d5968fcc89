"""What the ledger keeps of a source."""

from msgspec import Struct

from agentwake.agents.reading import Bookmark


class EventRow(Struct, array_like=True, gc=False):
    """In the order of `EVENT_COLUMNS`."""

    thread: int
    kind: int
    key: str
    time: int | None = None
    ended: int | None = None
    model: str | None = None
    branch: str | None = None
    name: str | None = None
    action: str | None = None
    mcp_server: str | None = None
    outcome: int | None = None
    cost: float | None = None
    input: int | None = None
    output: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    cache_write_1h: int | None = None
    reasoning: int | None = None


class ThreadRow(Struct, array_like=True, gc=False):
    """In the order of `THREAD_COLUMNS`."""

    declared_session: str
    name: str
    is_recorded: bool = False
    converses: bool = False
    project_path: str | None = None
    checkout: str | None = None
    branch: str | None = None
    repository: str | None = None
    agent_version: str | None = None
    model: str | None = None
    forked_from: str | None = None
    parent: str | None = None
    started_by: str | None = None
    subagent: str | None = None
    started: int | None = None
    ended: int | None = None


class ThreadProgress(Struct, array_like=True):
    facts: ThreadRow
    last_response: str | None = None
    #: Prompts and calls that take their model from the response yet to come.
    unanswered: list[EventRow] = []


class Checkpoint(Struct, array_like=True):
    bookmark: Bookmark
    threads: list[ThreadProgress]


EVENT_COLUMNS = EventRow.__struct_fields__
THREAD_COLUMNS = ThreadRow.__struct_fields__
#: When rows of one key meet, these take their largest value.
LARGEST_WINS = ("ended", *EVENT_COLUMNS[EVENT_COLUMNS.index("outcome") :])
