import json
import shutil

import pytest

from agentwake import Error, Response, SessionFacts, ToolCall, ToolResult, Unknown
from tests.support.files import write_lines
from tests.support.reading import events_in, prompts_in, read_home

SESSION = "161747ec-4dc9-455f-9760-195593742232"


@pytest.fixture
def cowork(fixture_case):
    return fixture_case("claude_desktop-cowork-session")


def folder_of(case):
    return next(case.home.rglob("audit.jsonl")).parent


@pytest.mark.parametrize("lost", [".claude", "audit.jsonl"])
def test_either_copy_alone_gives_everything(cowork, lost, tmp_path, agentwake):
    (folder_of(cowork) / lost).rename(tmp_path / lost)
    cowork.assert_totals(agentwake("usage", "--json", "--home", cowork.home).json["totals"])
    assert prompts_in(cowork.home) == cowork.truth["prompts"]
    assert read_home(cowork.home)[0][SESSION].project_path == "/Users/dev/Documents/shop"
    assert [call.action for call in events_in(cowork.home, ToolCall)] == ["shell", "mcp"]
    assert [result.outcome for result in events_in(cowork.home, ToolResult)] == ["ok", "failed"]
    titles = [facts.text for facts in events_in(cowork.home, SessionFacts) if facts.kind == "title"]
    assert (titles, events_in(cowork.home, Unknown)) == (["Stock sheet check"], [])


def test_the_audit_log_stands_in_for_a_ruined_transcript(cowork, agentwake):
    next((folder_of(cowork) / ".claude").rglob("*.jsonl")).write_text('{"type": "user", "mess\n')
    cowork.assert_totals(agentwake("usage", "--json", "--home", cowork.home).json["totals"])


def test_a_subagent_in_both_copies_is_one_thread(cowork):
    transcript = next((folder_of(cowork) / ".claude").rglob("*.jsonl"))
    answer = {"type": "assistant", "message": {"id": "msg_sub", "content": []}}
    own = answer | {"isSidechain": True, "agentId": "z1"}
    write_lines(transcript.with_suffix("") / "subagents/agent-z1.jsonl", [own])
    with (folder_of(cowork) / "audit.jsonl").open("a") as audit:
        print(json.dumps(answer | {"parent_tool_use_id": "toolu_1"}), file=audit)
    assert [event.thread for event in events_in(cowork.home, Response) if event.thread] == ["z1"]


def test_a_deleted_transcript_is_not_counted_again_from_the_audit_log(cowork, tmp_path, agentwake):
    usage = ("usage", "--json", "--home", cowork.home, "--store", tmp_path / "ledger.db")
    before = agentwake(*usage).json["totals"]
    shutil.rmtree(folder_of(cowork) / ".claude")
    assert agentwake(*usage).json["totals"] == before


@pytest.mark.parametrize(
    "data",
    [
        ".config/Claude",
        "AppData/Roaming/Claude",
        "AppData/Local/Packages/Claude_pzs8/LocalCache/Roaming/Claude",
    ],
)
def test_a_background_session_without_metadata_is_found_on_any_system(cowork, tmp_path, data):
    home = tmp_path / "other"
    folder = home / data / f"local-agent-mode-sessions/a/o/agent/local_ditto_{SESSION}"
    shutil.copytree(folder_of(cowork), folder)
    write_lines(folder / "outputs/notes.jsonl", [{"type": "user", "message": {"content": "No"}}])
    assert read_home(home)[0][SESSION].project_path is None
    assert prompts_in(home) == cowork.truth["prompts"]


def test_the_audit_log_has_subagents_notices_and_errors(home):
    task = {"type": "tool_use", "id": "toolu_1", "name": "Task", "input": {}}
    rows = [
        {"type": "user", "message": {"content": "Go"}},
        {"type": "assistant", "message": {"id": "msg_1", "content": [task]}},
        {
            "type": "system",
            "subtype": "task_started",
            "tool_use_id": "toolu_1",
            "subagent_type": "Explore",
        },
        {"type": "user", "message": {"content": "Look"}, "parent_tool_use_id": "toolu_1"},
        {"type": "user", "message": {"content": "Skill text"}, "isSynthetic": True},
        {"type": "rate_limit_event"},
        {"type": "result", "is_error": True, "result": "Out of turns"},
    ]
    write_lines(home / ".config/Claude/local-agent-mode-sessions/a/o/local_1/audit.jsonl", rows)
    [start] = [facts for facts in events_in(home, SessionFacts) if facts.kind == "subagent"]
    assert (start.subagent, start.started_by) == ("Explore", events_in(home, ToolCall)[0].key)
    assert prompts_in(home) == ["Go"]
    assert [error.message for error in events_in(home, Error)] == ["Out of turns"]
