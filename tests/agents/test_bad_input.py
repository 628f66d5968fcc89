"""Bad input costs only itself, and a file as people save it reads like a clean one."""

import os
import re
import sys

import pytest

from agentwake import History, Message, Unknown
from tests.support.transcripts import ClaudeSession, CodexSession

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links and FIFOs")


@pytest.fixture(params=[ClaudeSession, CodexSession])
def session(request, home):
    return request.param(home).prompt("First").answer().prompt("Second é").answer().save()


@pytest.fixture
def read(home, agentwake):
    """Checks that both turns were found, and returns the warnings and the events."""

    def read():
        result = agentwake("usage", "--json", "--home", home)
        totals = result.json["totals"]
        assert (totals["sessions"], totals["user_messages"], totals["output_tokens"]) == (1, 2, 10)
        with History([home]) as history:
            return result.err, list(history.events(history.sessions()[0]))

    return read


def insert(session, line):
    lines = session.path.read_bytes().splitlines(keepends=True)
    session.path.write_bytes(b"".join([*lines[:2], line, *lines[2:]]))


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"\n \n\r\n"),
        lambda data: data.rstrip(),
    ],
    ids=["bom", "crlf", "blank lines", "no last line break"],
)
def test_a_resaved_file_reads_the_same(session, resave, read):
    session.path.write_bytes(resave(session.path.read_bytes()))
    warnings, events = read()
    prompts = [e.text for e in events if isinstance(e, Message) and e.role == "user"]
    assert (warnings, prompts) == ("", ["First", "Second é"])
    assert not any(isinstance(event, Unknown) for event in events)


def test_a_suffix_in_capitals_is_read(session, read):
    session.path.rename(session.path.with_suffix(".JSONL"))
    assert read()[0] == ""


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"type":"user","mess\n', "invalid JSON"),
        (b"[1, 2]\n", "invalid JSON"),
        (b"\xff\xfe garbage\n", "invalid UTF-8"),
        (b"\0" * 100, "NUL bytes"),
        (b'{"type":"user","mess', "invalid JSON"),
        (b'{"a":' * 1_000_000 + b"1" + b"}" * 1_000_000 + b"\n", "nested too deeply"),
    ],
    ids=["torn", "no object", "binary", "zeroed", "torn and glued", "deep"],
)
def test_a_damaged_line_is_named_and_costs_only_itself(session, line, cause, read):
    insert(session, line)
    assert f"{session.path.name}: {cause} (line 3)" in read()[0]


def test_a_line_past_the_limit_is_refused_alone(session, read, monkeypatch):
    monkeypatch.setattr("agentwake.agents.reading.MAX_LINE_BYTES", 1 << 20)
    insert(session, b'{"type":"user","x":"' + b"a" * (3 << 20) + b'"}\n')
    assert "a line over 1 MiB (line 3)" in read()[0]


@pytest.mark.parametrize("text", [rb"Sec\ud83dond", b"Sec\xffond"])
def test_bad_text_keeps_its_record(session, text, read):
    session.path.write_bytes(session.path.read_bytes().replace(b"Second", text))
    assert "Sec\ufffdond é" in [event.text for event in read()[1] if isinstance(event, Message)]


def test_a_new_kind_of_record_is_kept_whole(session, read):
    insert(session, b'{"type":"hologram","depth":3}\n')
    warnings, events = read()
    (unknown,) = (event for event in events if isinstance(event, Unknown))
    assert (warnings, unknown.type) == ("", "hologram")
    assert unknown.origin.record == {"type": "hologram", "depth": 3}


@pytest.mark.parametrize("spelling", [rb"\1\2.0", rb'\1"\2"'])
def test_a_count_in_another_spelling_is_the_same_count(session, spelling, read):
    session.path.write_bytes(re.sub(rb'(tokens":)(\d+)', spelling, session.path.read_bytes()))
    assert read()[0] == ""


def test_a_count_that_is_no_number_is_named(session, read):
    session.path.write_bytes(session.path.read_bytes().replace(b":10,", b':{"n":10},'))
    assert "something else in place of a number" in read()[0]


@pytest.mark.parametrize("count", [b"null", b'"many"', b"-4", b"1e400", b"9" * 30])
def test_a_bad_counter_costs_only_itself(session, count, read):
    data = session.path.read_bytes().replace(b'"input_tokens":10', b'"input_tokens":' + count, 1)
    session.path.write_bytes(data)
    assert read()[1]


@posix
def test_a_fifo_and_a_link_loop_are_named(session, read):
    os.mkfifo(session.path.with_name("rollout-pipe.jsonl"))
    (session.path.parent / "loop").symlink_to(session.path.parent.parent)
    warnings = read()[0]
    assert "rollout-pipe.jsonl: not a regular file" in warnings
    assert "loop: a link loop" in warnings


def test_an_unreadable_folder_is_named(session, read, monkeypatch):
    (locked := session.path.parent / "locked").mkdir()
    scandir = os.scandir

    def guarded(path):
        if path == str(locked):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    assert "locked: Permission denied" in read()[0]


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="needs chown")
def test_another_accounts_home_gives_only_its_own_files(session, home, tmp_path, read):
    for path in [home, *home.rglob("*")]:
        os.chown(path, 4321, 4321)
    foreign = type(session)(tmp_path / "other", "foreign").prompt("Private").answer().save()
    session.path.with_name(foreign.path.name).symlink_to(foreign.path)
    assert f"{foreign.path.name}: belongs to another account" in read()[0]


def test_no_history_says_where_it_looked(home, agentwake):
    result = agentwake("usage", "--home", home)
    assert (result.code, result.out) == (0, "")
    assert f"Looked in {home}" in result.err
