"""Figures depend on what the files hold, never on how or when they were read."""

import shutil
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from agentwake import History
from tests.support.corpus import copy_home

few = settings(max_examples=5)


def figures(home, store=None):
    """Every counted event, and the session that it counts for."""
    with History([home], store=store) as history:
        return sorted(
            (session.id, entry.kind, entry.key, entry.thread, repr(structs.astuple(entry.tokens)))
            for session in history.sessions()
            for entry in history.entries(session)
        )


def contents(home):
    return {p.relative_to(home): p.read_bytes() for p in sorted(home.rglob("*")) if p.is_file()}


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def is_log(name):
    return name.suffix == ".jsonl"


@few
@given(random=st.randoms(use_true_random=True))
def test_the_order_of_files_does_not_matter(case, random):
    files = contents(case.home)
    logs = [name for name in files if is_log(name)]
    random.shuffle(logs)
    with tempfile.TemporaryDirectory() as folder:
        home, store = Path(folder, "home"), Path(folder, "ledger.db")
        for name in files.keys() - logs:
            write(home / name, files[name])
        for name in logs:
            figures(home, store)
            write(home / name, files[name])
        assert figures(home, store) == figures(case.home)


@few
@given(random=st.randoms(use_true_random=True))
def test_reading_files_as_they_grow_does_not_matter(case, random, monkeypatch):
    monkeypatch.setattr("agentwake.ledger.collect._WORTH_RESUMING", 0)
    files = contents(case.home)
    cuts = {n: sorted(random.choices(range(len(data) + 1), k=3)) for n, data in files.items()}
    with tempfile.TemporaryDirectory() as folder:
        home, store = Path(folder, "home"), Path(folder, "ledger.db")
        for step in range(4):
            for name, data in files.items():
                write(home / name, data[: cuts[name][step]] if is_log(name) and step < 3 else data)
            found = figures(home, store)
        assert found == figures(case.home)


def test_reading_twice_does_not_matter(case, tmp_path):
    first = figures(case.home, tmp_path / "ledger.db")
    assert figures(case.home, tmp_path / "ledger.db") == first
    for name, data in contents(case.home).items():
        write(case.home / name, data)
    assert figures(case.home, tmp_path / "ledger.db") == first


def test_figures_outlive_their_files_and_their_return(case, tmp_path):
    first = figures(case.home, tmp_path / "ledger.db")
    shutil.move(case.home, tmp_path / "away")
    case.home.mkdir()
    assert figures(case.home, tmp_path / "ledger.db") == first
    copy_home(tmp_path / "away", case.home)
    assert figures(case.home, tmp_path / "ledger.db") == first


def test_a_copy_of_a_home_counts_once(case, agentwake, tmp_path):
    copy_home(case.home, tmp_path / "backup" / "home")
    homes = "--home", case.home, "--home", tmp_path / "backup" / "home"
    case.assert_totals(agentwake("usage", "--json", *homes).json["totals"])
