"""Counting once at query time, in SQL that DuckDB and Spark both run.

Each ledger has folded its own history already. Here the ledgers' accounts of a session, its
*copies*, are put together. Only the few keys that are stored more than once need any sorting.
"""

from agentwake.fleet.engines import Engine
from agentwake.fleet.schema import COUNTERS, SESSIONS, USAGE, Table

#: Each copy's last row, which says which of its other rows count.
LATEST = """
SELECT * FROM (
    SELECT *, row_number() OVER (PARTITION BY copy_id ORDER BY pushed_at DESC) AS age
    FROM stored_sessions
) AS versions WHERE age = 1
"""

# Of two copies that have read as much, the one that counts less knows what was inherited.
_COPIES = f"""
SELECT * FROM (
    SELECT *, first_value(user) OVER by_age AS owner, first_value(host) OVER by_age AS first_host,
           first_value(copy_id) OVER by_fullness AS fullest_id,
           first_value(store_rank) OVER by_fullness AS best_rank,
           first_value(project) OVER by_fullness AS fullest_project,
           first_value(is_conversation) OVER by_fullness AS converses
    FROM ({LATEST}) AS latest
    WINDOW by_age AS (PARTITION BY key ORDER BY first_pushed_at, host, user),
           by_fullness AS (
               PARTITION BY key
               ORDER BY store_rank DESC, events_read DESC, events_counted, ended DESC,
                        pushed_at DESC, copy_id
           )
) AS compared WHERE store_rank = best_rank
"""

# What an event takes from its session's copy, by its name there.
_OF_COPY = {
    "host": "host",
    "agent": "agent",
    "session_id": "session_id",
    "project": "fullest_project",
    "session_key": "key",
    "converses": "converses",
}
# A fullest copy knows best; then the original is the one that is no fork, or else came first.
_OWNERSHIP = "is_fullest DESC, is_fork, time, session_ended, session_id, pushed_at DESC, copy_id"
_TOKENS = " + ".join(f"coalesce({column.name}, 0)" for column in COUNTERS[:4])

ALWAYS = "true"


def period(since: int | None, until: int | None) -> str:
    """A condition on `time` that both engines use to pass over parts of files."""
    bounds = [
        f"time {sign} timestamp_micros({time:d})"
        for sign, time in ((">=", since), ("<", until))
        if time is not None
    ]
    return " AND ".join(bounds) or ALWAYS


def define_sessions(engine: Engine) -> None:
    engine.keep("copies", _COPIES)
    engine.view(
        SESSIONS.name,
        f"""SELECT key, first_host AS host, owner AS user, agent, session_id,
                   {", ".join(SESSIONS.names)}
            FROM copies WHERE copy_id = fullest_id""",
    )


def define_events(engine: Engine, table: Table) -> None:
    """The table's view. Nothing is read until a query uses it."""
    engine.view(f"repeated_{table.name}", _repeated(table, ALWAYS))
    engine.view(f"contested_{table.name}", _contested(table, ALWAYS))
    shown = ", ".join(["key, host, user, agent, session_id, project", *table.names])
    engine.view(table.name, f"SELECT {shown} FROM ({_folded(table, ALWAYS)}) AS folded")


def events_within(engine: Engine, table: Table, condition: str) -> str:
    """A query for a period's events, with `session_key` and `converses`. It reads little else."""
    repeated = f"repeated_{table.name}"
    engine.keep(repeated, _repeated(table, condition))
    # A copy can bear another time than its original, even one outside the period.
    [(first, last)] = engine.fetch(
        f"SELECT unix_micros(min(earliest)), unix_micros(max(latest)) FROM {repeated}"
    ).rows
    span = "false" if first is None else period(first, last + 1)
    engine.keep(f"contested_{table.name}", _contested(table, span))
    return _folded(table, condition)


def _repeated(table: Table, condition: str) -> str:
    """Of the keys in a period, those that are stored more than once, at whatever time."""
    stored = f"stored_{table.name}"
    among = (
        "" if condition == ALWAYS else f"WHERE key IN (SELECT key FROM {stored} WHERE {condition})"
    )
    return f"""SELECT key, min(time) AS earliest, max(time) AS latest
               FROM {stored} {among} GROUP BY key HAVING count(*) > 1"""


def _live(table: Table, condition: str) -> str:
    """The rows that their copy still stands by."""
    # Bulk usage is what one ledger's responses left unexplained, so it cannot be mixed.
    is_kept = "NOT e.is_bulk OR c.copy_id = c.fullest_id" if table is USAGE else ALWAYS
    return f"""
        SELECT e.key, c.owner AS user, {", ".join(f"c.{v} AS {k}" for k, v in _OF_COPY.items())},
               {", ".join(f"e.{name}" for name in table.names)}, e.copy_id, e.pushed_at,
               c.ledger_id, c.user AS account, c.first_pushed_at, c.ended AS session_ended,
               c.copy_id = c.fullest_id AS is_fullest, c.forked_from IS NOT NULL AS is_fork
        FROM stored_{table.name} AS e JOIN copies AS c ON e.copy_id = c.copy_id
        WHERE e.pushed_at BETWEEN c.valid_from AND c.pushed_at AND ({is_kept}) AND {condition}
    """


def _contested(table: Table, condition: str) -> str:
    """Each ledger's last word on each repeated key. The one in `place` 1 is the original."""
    return f"""
        SELECT *, row_number() OVER by_ownership AS place,
               first_value(session_key) OVER by_ownership AS owning_session,
               first_value(host) OVER (PARTITION BY key, user ORDER BY first_pushed_at, host)
                   AS first_host
        FROM (
            SELECT live.*, row_number() OVER (
                PARTITION BY live.key, ledger_id, account ORDER BY pushed_at DESC, copy_id
            ) AS age
            FROM ({_live(table, condition)}) AS live
            SEMI JOIN repeated_{table.name} AS repeated ON live.key = repeated.key
        ) AS versions WHERE age = 1
        WINDOW by_ownership AS (PARTITION BY key, user ORDER BY {_OWNERSHIP})
    """


def _folded(table: Table, condition: str) -> str:
    names = [*_OF_COPY, *table.names]
    return f"""
        SELECT key, user, {", ".join(names)} FROM ({_live(table, condition)}) AS live
        ANTI JOIN (SELECT key AS taken FROM repeated_{table.name}) AS repeated ON key = taken
        UNION ALL
        SELECT * FROM (
            SELECT key, user, {", ".join(f"{_merged(name)} AS {name}" for name in names)}
            FROM contested_{table.name} GROUP BY key, user
        ) AS merged WHERE {condition}
    """


def _merged(name: str) -> str:
    """A column of the original, which another copy can know more about."""

    def original(value: str) -> str:
        return f"max({value}) FILTER (WHERE place = 1)"

    if name == "host":
        return "max(first_host)"
    if name in (column.name for column in COUNTERS):
        return f"max({name})"
    if name in ("cost_usd", "cost_source"):
        is_whole = f"{original(_TOKENS)} = max({_TOKENS})"
        return f"CASE WHEN {is_whole} THEN {original(name)} ELSE max_by({name}, {_TOKENS}) END"
    if name in ("subagent", "project"):
        return original(name)
    return f"coalesce({original(name)}, max({name}))"
