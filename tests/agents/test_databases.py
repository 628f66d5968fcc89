"""An agent's database is read whole, left as it was, and never in its writer's way."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from agentwake.agents.databases import open_database
from agentwake.agents.homes import Home
from tests.support.stores import CursorComposer, OpencodeSession, execute

WRITER = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None)
for statement in sys.stdin:
    connection.execute(statement).fetchall()
    print("done", flush=True)
"""
MORE_TOKENS = "UPDATE message SET time_updated = 1, data = json_set(data, '$.tokens.input', 700)"


@pytest.fixture
def path(home):
    path = home / ".local/share/opencode/opencode.db"
    OpencodeSession(path).prompt().answer(input=10)
    return path


@contextmanager
def writer(path, *statements):
    """The agent: another process, which fails if it has to wait."""
    command = [sys.executable, "-c", WRITER, path]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as process:

        def write(statement):
            print(statement, file=process.stdin, flush=True)
            assert process.stdout.readline() == "done\n"

        for statement in statements:
            write(statement)
        yield write


def files(path):
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in path.parent.iterdir()}


@pytest.fixture
def tokens(path, totals):
    """The input tokens, read without a trace."""

    def tokens():
        before = files(path)
        (count,) = totals("input_tokens")
        assert files(path) == before
        return count

    return tokens


def test_a_live_database_is_read_with_its_log(path, tokens):
    with writer(path, "PRAGMA journal_mode = WAL", "SELECT * FROM message") as write:
        assert tokens() == 10
        main = path.stat().st_mtime_ns
        write(MORE_TOKENS)
        assert (tokens(), path.stat().st_mtime_ns) == (700, main)


def test_a_closed_database_gets_no_side_files(path, tokens):
    execute(path, "PRAGMA journal_mode = WAL")
    assert tokens() == 10
    assert list(files(path)) == [path]


@pytest.mark.parametrize("suffixes", [("", "-wal"), ("", "-wal", "-shm")])
@pytest.mark.parametrize("mode", [0o644, 0o444])
def test_a_log_that_was_left_behind_is_read(path, tokens, tmp_path, suffixes, mode):
    live = shutil.move(path, tmp_path / "live.db")
    with writer(live, "PRAGMA journal_mode = WAL", MORE_TOKENS):
        for suffix in suffixes:
            shutil.copy(f"{live}{suffix}", f"{path}{suffix}")
    for file in files(path):
        file.chmod(mode)
    assert tokens() == 700


@pytest.mark.parametrize("log", [b"", b"no log" * 1000])
def test_a_log_with_nothing_in_it_is_left_alone(path, tokens, log):
    execute(path, "PRAGMA journal_mode = WAL")
    path.with_suffix(".db-wal").write_bytes(log)
    assert tokens() == 10


@pytest.mark.skipif(sys.platform == "win32", reason="locks there keep readers out")
@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
@pytest.mark.parametrize("locking", ["NORMAL", "EXCLUSIVE"])
def test_a_locked_database_gives_what_was_committed(path, tokens, journal, locking):
    settings = f"PRAGMA locking_mode = {locking}", f"PRAGMA journal_mode = {journal}"
    with writer(path, *settings, "BEGIN EXCLUSIVE", MORE_TOKENS) as write:
        assert tokens() == 10
        write("COMMIT")
        assert tokens() == 700


def test_a_database_in_the_middle_of_a_commit_is_named_and_tried_again(
    path, home, agentwake, tokens
):
    spill = "CREATE TABLE large AS SELECT zeroblob(1000000)"
    with writer(path, "PRAGMA cache_size = 5", "BEGIN", MORE_TOKENS, spill) as write:
        assert "a locked database" in agentwake("usage", "--home", home).err
        write("ROLLBACK")
        assert tokens() == 10


def test_the_writer_of_a_live_database_never_waits(path, home):
    with (
        writer(path, "PRAGMA journal_mode = WAL", "UPDATE session SET title = 'old'") as write,
        open_database(Home.at(home), str(path)) as connection,
    ):
        assert connection.execute("SELECT title FROM session").get == "old"
        write("UPDATE session SET title = 'new'")
        write("PRAGMA wal_checkpoint")
        assert connection.execute("SELECT title FROM session").get == "old"


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_writer_that_starts_meanwhile_never_waits_and_is_noticed(path, home, journal):
    execute(path, f"PRAGMA journal_mode = {journal}")
    with (
        pytest.raises(OSError, match="changed while it was read"),
        open_database(Home.at(home), str(path)) as connection,
    ):
        connection.execute("SELECT * FROM session").fetchall()
        with writer(path, "CREATE TABLE large AS SELECT zeroblob(100000)"):
            pass


def test_pages_that_a_writer_takes_away_are_not_called_damage(path, home):
    execute(path, "CREATE TABLE large AS SELECT zeroblob(100000) AS zeros")
    with (
        pytest.raises(OSError, match="changed while it was read"),
        open_database(Home.at(home), str(path)) as connection,
    ):
        connection.execute("SELECT count(*) FROM large").fetchall()
        with writer(path, "DROP TABLE large", "VACUUM"):
            connection.execute("SELECT zeros FROM large").fetchall()


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda path: path.write_bytes(b"no database" * 500), "a damaged database"),
        (lambda path: path.write_bytes(path.read_bytes()[:6000]), "a damaged database"),
        (lambda path: execute(path, "ALTER TABLE session RENAME TO chat"), "unfamiliar schema"),
        (lambda path: execute(path, "ALTER TABLE part DROP COLUMN data"), "unfamiliar schema"),
    ],
    ids=["garbage", "cut off", "other tables", "other columns"],
)
def test_a_bad_database_costs_only_itself_and_is_named(path, home, agentwake, harm, cause):
    CursorComposer(home).prompt("Hello").answer().save()
    harm(path)
    before = files(path)
    assert agentwake("usage", "--json", "--home", home).json["totals"]["sessions"] == 1
    report = agentwake("doctor", "--json", "--home", home).out
    assert path.name in report
    assert cause in report
    assert files(path) == before


def test_what_was_read_outlives_damage(path, home, agentwake, tokens, tmp_path):
    assert tokens() == 10
    path.write_bytes(b"no database" * 500)
    result = agentwake("usage", "--json", "--home", home, "--store", tmp_path / "ledger.db")
    assert result.json["totals"]["input_tokens"] == 10


def test_new_tables_and_columns_and_odd_ids_change_nothing(path, tokens):
    execute(path, "ALTER TABLE session ADD mood; CREATE TABLE later (id)")
    execute(path, "INSERT INTO session (id) VALUES (NULL), (7), (x'ff')")
    assert (tokens(), tokens()) == (10, 10)


def test_an_empty_file_is_no_trouble(path, tokens):
    path.with_name("opencode-beta.db").touch()
    path.with_name("opencode-beta.db-wal").write_bytes(b"kept")
    assert tokens() == 10


def test_a_path_may_hold_what_a_uri_cannot(tmp_path):
    path = tmp_path / "a#b %41 é" / "store.db"
    execute(path, "CREATE TABLE one AS SELECT 1")
    with open_database(Home.at(tmp_path), str(path)) as connection:
        assert connection.execute("SELECT * FROM one").get == 1
