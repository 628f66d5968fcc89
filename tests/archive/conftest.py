import shutil

import pytest


@pytest.fixture
def data(own_home, tmp_path, monkeypatch):
    """The folder of ledger and archive, outside the home so that a test can empty that."""
    monkeypatch.setenv("AGENTWAKE_DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def lose_ledger(data):
    def lose():
        for path in data.glob("ledger.db*"):
            path.unlink()

    return lose


@pytest.fixture
def delete_history(own_home):
    def delete():
        for folder in filter(lambda path: path.is_dir(), own_home.iterdir()):
            shutil.rmtree(folder)

    return delete


@pytest.fixture
def totals(agentwake, data):
    return lambda *options: agentwake("usage", "--json", *options).json["totals"]


@pytest.fixture
def found(agentwake, data):
    """The snippets that a search gives, oldest first."""
    return lambda text: [m["snippet"] for m in agentwake("search", text, "--json").json_lines][::-1]
