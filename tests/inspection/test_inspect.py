import json
from collections import Counter

import pytest

import agentwake as package
from agentwake.agents.registry import all_agents
from tests.support.secrets import Maker
from tests.support.transcripts import ClaudeSession, CodexSession

KEYS = """vendor event_type session_id source_file timestamp event_id parent_id role model content
tool_name tool_call_id tool_phase tool_input tool_output usage error_message cwd raw_type
line_number line_sub_index extra raw schema_version"""


@pytest.fixture
def claude(home):
    return ClaudeSession(home).prompt("Fix it").run("ls", "no", is_error=True).answer().save()


@pytest.fixture
def codex(home):
    return CodexSession(home).prompt("Go").answer(input=100, cached=50, output=7).save()


@pytest.fixture
def events(agentwake, home):
    return lambda *options: agentwake("inspect", "--json", "--home", home, *options).json_lines


def test_events_add_up_to_the_true_totals(agentwake, case):
    events = agentwake("inspect", "--json", "--home", case.home).json_lines
    with_cache = {agent.vendor for agent in all_agents().values() if agent.input_includes_cache}
    found = Counter()
    for event in events:
        assert list(event) == KEYS.split()
        usage = Counter(event["usage"])
        cached = usage["cache_read_input_tokens"] + usage["cache_creation_input_tokens"]
        found.update(
            user_messages=event["role"] == "user",
            tool_calls=event["tool_phase"] == "call",
            input_tokens=usage["input_tokens"] - cached * (event["vendor"] in with_cache),
            output_tokens=usage["output_tokens"],
        )
    truth = case.truth["totals"]
    names = {"user_messages", "tool_calls", "input_tokens", "output_tokens"} & truth.keys()
    assert {name: found[name] for name in names} == {name: truth[name] for name in names}


def test_the_summary(agentwake, home, claude, codex):
    assert agentwake("inspect", "--home", home).out == (
        f"claude_code  {claude.id}\n"
        f"  file:        <redacted-path>/{claude.path.name}\n"
        "  time range:  2026-03-02T09:00:01.000Z  ->  2026-03-02T09:00:04.000Z\n"
        "  events:      turn=2, tool=2, usage=2\n"
        "  tokens:      input=20 output=10\n\n"
        f"codex  {codex.id}\n"
        f"  file:        <redacted-path>/{codex.path.name}\n"
        "  time range:  2026-03-02T09:00:01.000Z  ->  2026-03-02T09:00:08.000Z\n"
        "  events:      session=4, turn=2, usage=1\n"
        "  tokens:      input=150 output=7\n\n"
    )


def test_no_history_is_no_error(agentwake, home):
    result = agentwake("inspect", "--home", home)
    assert (result.code, result.out) == (0, "No sessions found.\n")
    assert str(home) in result.err
    assert agentwake("inspect", "--json", "--home", home).json_lines == []


def test_a_call_and_its_result(events, claude):
    _, call, usage, result, *_ = events("--include-content")
    assert (call["tool_name"], call["tool_input"]) == ("Bash", {"command": "ls"})
    assert (call["model"], call["cwd"]) == (claude.model, "/home/dev/shop")
    assert (call["source_file"], call["raw"]) == (str(claude.path), claude.rows[1])
    assert [(e["line_number"], e["line_sub_index"]) for e in (call, usage)] == [(2, 0), (2, 1)]
    assert (result["tool_output"], result["extra"]["is_error"]) == ("no", True)
    assert call["tool_call_id"] == result["tool_call_id"] == claude.call_id


def test_codex_input_includes_the_cache(events, codex):
    assert [event["usage"] for event in events() if event["usage"]] == [
        {
            "input_tokens": 150,
            "output_tokens": 7,
            "cache_read_input_tokens": 50,
            "total_tokens": 157,
        }
    ]


@pytest.mark.parametrize(("limit", "count"), [(2, 4), (0, 0), (-1, 0)])
def test_the_limit_is_per_session(events, claude, codex, limit, count):
    assert len(events("--limit", limit)) == count


def test_a_session_id_brings_its_subagents(events, home, codex):
    parent = ClaudeSession(home).prompt("Look")
    child = parent.subagent("a1").answer().save()
    parent.result().save()
    files = {event["source_file"] for event in events("--session-id", parent.id[:8])}
    assert files == {f"<redacted-path>/{session.path.name}" for session in (parent, child)}


def test_a_period_selects_events(events, claude):
    found = events("--since", "2026-03-02T09:00:03", "--until", "2026-03-02T09:00:04")
    assert [event["tool_phase"] for event in found] == ["result"]


def test_roots_by_flag_and_by_variable(agentwake, monkeypatch, claude, codex):
    def vendors(*options):
        return {event["vendor"] for event in agentwake("inspect", "--json", *options).json_lines}

    assert vendors("--claude-code-root", claude.path.parent) == {"claude_code"}
    monkeypatch.setenv("AGENT_SESSION_OTEL_CLAUDE_CODE_HOME", str(claude.path.parent))
    monkeypatch.setenv("AGENT_SESSION_OTEL_CODEX_HOME", str(codex.path.parent))
    assert vendors("--vendor", "all") == {"claude_code", "codex"}
    assert vendors("--vendor", "claude-code") == {"claude_code"}
    assert vendors("--codex-root", codex.path.parent / "none") == {"claude_code"}


def test_unknown_and_damaged_records_are_kept(events, home):
    session = ClaudeSession(home).add("hologram", depth=3).save()
    with session.path.open("a") as file:
        file.write("{torn\n[1]\n")
    found = events("--include-content")
    assert {event["event_type"] for event in found} == {"unknown"}
    assert [(event["raw_type"], event["raw"]) for event in found] == [
        ("hologram", session.rows[0]),
        ("_invalid_json", {"raw_line": "{torn"}),
        ("_non_object_record", {"value": [1]}),
    ]


def test_content_is_still_scrubbed(agentwake, home):
    token = Maker(0).fill("ghp_{36a}")
    ClaudeSession(home).prompt(f"Use {token}").run(f"echo {token}", {token: token}).save()
    shown = agentwake("inspect", "--json", "--include-content", "--home", home).out
    assert '"content": "Use <redacted-secret:github_token>"' in shown
    assert token not in shown


def test_a_deleted_session_keeps_its_figures(agentwake, own_home):
    session = ClaudeSession(own_home).prompt("Hello").answer().save()
    agentwake("inspect")
    session.path.unlink()
    assert f"{session.path.name} (deleted)\n" in agentwake("inspect").out
    found = agentwake("inspect", "--json").json_lines
    assert [(e["content"], e["usage"]) for e in found] == [
        (None, None),
        (None, {"input_tokens": 10, "output_tokens": 5}),
    ]


def test_the_record_can_be_imported():
    event = package.NormalizedEvent("codex", package.EventType.TURN, "s1", "a.jsonl")
    record = json.loads(json.dumps(event.to_dict()))
    assert list(record) == KEYS.split()
    assert (record["event_type"], record["schema_version"]) == ("turn", package.SCHEMA_VERSION)
