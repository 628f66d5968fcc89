import json
import os
import shutil
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from agentwake.cli import run
from tests.support.corpus import CASES, Case

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

KEPT_VARIABLES = (
    "PATH",
    "LANG",
    "LC_",
    "TMP",
    "TEMP",
    "SYSTEMROOT",
    "JAVA_HOME",
    "PYTEST_",
    "PIP_",
    "SSL_CERT_",
    "TEST_",
)


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def json_lines(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.split("\n") if line]


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """An empty home and a bare environment, so that no test sees a real history or setting."""
    home = tmp_path_factory.mktemp("own") / "dev"
    home.mkdir()
    for name in list(os.environ):
        if not name.upper().startswith(KEPT_VARIABLES):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("AGENTWAKE_DATA_DIR", str(home / "data"))
    (home / "config.toml").touch()
    monkeypatch.setenv("AGENTWAKE_CONFIG", str(home / "config.toml"))
    monkeypatch.setenv("AGENTWAKE_TIMEZONE", "UTC")
    return home


@pytest.fixture
def agentwake(capsys):
    """Run a command in this process: `agentwake("usage", "--json", "--home", home).json`."""

    def command(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        return Result(code, *capsys.readouterr())

    return command


@pytest.fixture(params=CASES, ids=lambda case: case.name)
def case(request, tmp_path):
    """Every corpus case in turn, as a private copy."""
    return request.param.copied_to(tmp_path)


@pytest.fixture
def home(tmp_path):
    """An empty folder to build a history in."""
    (tmp_path / "home").mkdir(exist_ok=True)
    return tmp_path / "home"


@pytest.fixture
def fixture_case(tmp_path):
    """A private copy of one case in `tests/fixtures`, by name."""
    return lambda name: Case.named(name).copied_to(tmp_path / name)


@pytest.fixture
def program():
    """The path of a program on PATH that a `service` test needs."""

    def find(name):
        path = shutil.which(name)
        assert path, f"{name} is not on PATH; .ci/run installs it"
        return path

    return find
