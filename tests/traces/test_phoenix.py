"""A real backend gets each span once, and counts the true tokens."""

import os
import socket
import subprocess

import pytest
import urllib3

from tests.traces.spans import ids

pytestmark = pytest.mark.service

SETTINGS = {
    "PHOENIX_HOST": "127.0.0.1",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    "PHOENIX_ALLOWED_SANDBOX_PROVIDERS": "NONE",
}


@pytest.fixture
def phoenix(program, tmp_path, until):
    """Its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    own = {"PHOENIX_PORT": str(port), "PHOENIX_WORKING_DIR": str(tmp_path / "phoenix")}
    server = subprocess.Popen([program("phoenix"), "serve"], env=os.environ | SETTINGS | own)

    def is_listening():
        assert server.poll() is None
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    try:
        until(is_listening, seconds=600)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def test_two_runs_leave_each_span_once(phoenix, fixture_case, agentwake, export, store, until):
    case = fixture_case("claude_code-subagent-folders")
    expected = ids(export(case.home, "--trace-per=turn"))
    where = "--endpoint", f"{phoenix}/v1/traces", "--home", case.home, "--store", store
    first, second = (agentwake("export", "--format=otlp", "--new-only", *where) for _ in range(2))
    assert f" {len(expected)} span(s)" in first.out and " 0 span(s)" in second.out

    def stored():
        page = urllib3.request("GET", f"{phoenix}/v1/projects/default/spans?limit=1000").json()
        return sorted(span["context"]["span_id"] for span in page["data"])

    def token_total():
        query = {"query": "{projects{edges{node{tokenCountTotal}}}}"}
        answer = urllib3.request("POST", f"{phoenix}/graphql", json=query).json()
        return sum(edge["node"]["tokenCountTotal"] for edge in answer["data"]["projects"]["edges"])

    # Phoenix stores spans after it has answered.
    until(lambda: len(stored()) >= len(expected))
    assert stored() == expected
    assert token_total() == sum(n for name, n in case.truth["totals"].items() if "tokens" in name)
