import socket

import pytest

from tests.fleet.support import ACCESS_KEY, SECRET_KEY, Fleet


@pytest.fixture(autouse=True)
def no_aws(own_home, monkeypatch):
    """Made-up keys, and an endpoint of our own that refuses connections: AWS is never asked."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("AWS_REGION", "us-east-1")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture
def fleet(agentwake, monkeypatch, tmp_path):
    return Fleet(agentwake, monkeypatch, tmp_path, tmp_path / "fleet")
