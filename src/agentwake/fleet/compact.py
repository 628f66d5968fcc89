"""Merging small files. A file is deleted only once another holds its rows, and repeats fold."""

import time
from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from agentwake.fleet.catalog import Catalog, File, with_catalog
from agentwake.fleet.engines import DuckDB
from agentwake.fleet.schema import SESSIONS, TABLES, Table
from agentwake.fleet.target import COMPACTED, DRAFT_SUFFIX, Target

# A merged file is built in memory. One of half this size is left as it is.
MAX_BYTES = 32 << 20
MAX_ROWS = 1 << 20
# Each open file's footer takes memory too.
FILES_PER_ROUND = 10_000
_DRAFT_SECONDS = 86_400
_COMMITS = """
SELECT copy_id, max_by(valid_from, pushed_at) AS valid_from, max(pushed_at) AS pushed_at
FROM stored_sessions GROUP BY copy_id
"""


class Compacted(Struct):
    files_merged: int = 0
    files_written: int = 0
    bytes_merged: int = 0
    bytes_written: int = 0


def compact(target: Target) -> tuple[Compacted, dict[str, str]]:
    """What was done, and the cause for each file that could not be read and was left alone."""
    done, has_more = Compacted(), True
    skipped: dict[str, str] = {}
    while has_more:
        has_more, unread = with_catalog(target, TABLES, partial(_merge, done), FILES_PER_ROUND)
        skipped |= unread
    return done, skipped


def _merge(done: Compacted, catalog: Catalog) -> bool:
    """Returns whether another round could do more."""
    target, merged_before = catalog.target, done.files_merged
    with DuckDB() as engine:
        engine.attach(catalog)
        engine.keep("commits", _COMMITS)
        for table in TABLES:
            for files in _groups(catalog.files[table.name]):
                engine.connection.register("merging", catalog.dataset(table, files))
                if rows := engine.arrow(_surviving(table)).cast(table.schema):
                    done.bytes_written += target.add(COMPACTED, table.name, rows)
                    done.files_written += 1
                target.delete(file.name for file in files)
                done.files_merged += len(files)
                done.bytes_merged += sum(file.size for file in files)
    abandoned = time.time() - _DRAFT_SECONDS
    drafts = (item for item in catalog.listing.items() if item[0].endswith(DRAFT_SUFFIX))
    target.delete(name for name, file in drafts if file.mtime.timestamp() < abandoned)
    return catalog.has_more and done.files_merged > merged_before


def _groups(files: list[File]) -> Iterator[list[File]]:
    """Small files, kept in order so that a merged one covers a short time."""
    group: list[File] = []
    load = 0.0
    for file in files:
        if (share := _share(file)) >= 0.5:
            continue
        if load + share > 1:
            yield group
            group, load = [], 0
        group.append(file)
        load += share
    if len(group) > 1:
        yield group


def _share(file: File) -> float:
    """How much of a merged file it would fill."""
    groups = file.fragment.row_groups
    size, rows = sum(g.total_byte_size for g in groups), sum(g.num_rows for g in groups)
    return float(max(size / MAX_BYTES, rows / MAX_ROWS))


def _surviving(table: Table) -> str:
    """All rows but those that can never count again. Those of an unfinished push still may."""
    time = "ended" if table is SESSIONS else "time"
    return f"""
        SELECT e.* FROM merging AS e LEFT JOIN commits AS c USING (copy_id)
        WHERE coalesce(e.pushed_at >= c.valid_from, true)
        QUALIFY row_number() OVER (
            PARTITION BY e.key, e.copy_id,
                         CASE WHEN e.pushed_at <= c.pushed_at THEN NULL ELSE e.pushed_at END
            ORDER BY e.pushed_at DESC
        ) = 1
        ORDER BY unix_micros(e.{time}) // 86400e6::BIGINT, e.copy_id, e.{time}
    """
