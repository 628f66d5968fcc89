import json

import pytest

from agentwake import Response, SessionFacts, ToolCall, ToolResult, ToolStep, Usage
from tests.support.reading import events_in, prompts_in, read_home
from tests.support.transcripts import ClaudeSession


def cost_state(session, output, *, start=1, cost=0.5):
    usage = {session.model: {"inputTokens": 10, "outputTokens": output, "costUSD": cost}}
    row = {"type": "cost-state", "sessionId": session.id, "startTime": start, "modelUsage": usage}
    session.rows.append(row)
    return session


def output_by_session(home):
    return {id: session.totals.output_tokens for id, session in read_home(home)[0].items()}


@pytest.mark.parametrize(
    ("text", "prompts"),
    [
        ("<ide_opened_file>a.py</ide_opened_file>Fix it", ["Fix it"]),
        ("<ide_selection>x</ide_selection>", []),
        ("What does <ide_selection> mean?", ["What does <ide_selection> mean?"]),
        ("<command-name>/clear</command-name>", []),
        ("<task-notification>done</task-notification>", []),
        ("[Request interrupted by user for tool use]", []),
        (
            "This session is being continued from a previous conversation that ran out of context.",
            [],
        ),
        (
            '<command-message>The "pdf" skill is running</command-message>'
            "<command-name>pdf</command-name>",
            [],
        ),
        (
            "<command-message>triage</command-message><command-name>/triage</command-name>"
            "<command-args>SHOP-12</command-args>",
            ["/triage SHOP-12"],
        ),
    ],
)
def test_only_typed_text_is_a_prompt(home, text, prompts):
    ClaudeSession(home).prompt(text).answer().save()
    assert prompts_in(home) == prompts


def test_a_shell_escape_ran_but_is_no_prompt_or_call(home):
    ClaudeSession(home).prompt("<bash-input>git status</bash-input>").answer().save()
    assert [(step.command, step.call) for step in events_in(home, ToolStep)] == [
        ("git status", None)
    ]
    assert prompts_in(home) == events_in(home, ToolCall) == []


@pytest.mark.parametrize(
    ("output", "fields", "outcome"),
    [
        ("Exit code 2\nPermission to use it is missing", {}, "failed"),
        ("Permission to use Bash has been denied", {}, "denied"),
        ("No", {"toolDenialKind": "user-rejected"}, "denied"),
        (
            "No",
            {"toolDenialKind": "user-rejected", "toolCallEnded": "stopped_during_run"},
            "failed",
        ),
        ("No", {"toolDenialKind": "interrupted", "toolCallEnded": "end_unknown"}, "failed"),
    ],
)
def test_a_call_is_denied_only_if_it_never_ran(home, output, fields, outcome):
    ClaudeSession(home).prompt("Go").run("make", output, is_error=True, **fields).save()
    assert [result.outcome for result in events_in(home, ToolResult)] == [outcome]


def test_calls_fill_the_neutral_fields(home):
    session = ClaudeSession(home).prompt("Go").run("make")
    session.call("Edit", {"file_path": "/a.py"}).call("WebFetch", {"url": "https://example.com"})
    session.call("mcp__tracker__open", {}).save()
    calls = [(c.action, c.command, c.paths, c.url, c.mcp_server) for c in events_in(home, ToolCall)]
    assert calls == [
        ("shell", "make", (), None, None),
        ("write", None, ("/a.py",), None, None),
        ("fetch", None, (), "https://example.com", None),
        ("mcp", None, (), None, "tracker"),
    ]


def test_a_subagents_events_come_between_its_call_and_result(home):
    session = ClaudeSession(home).prompt("Go")
    session.subagent("a1").run("ls").answer().save()
    session.result().answer().save()
    tools = events_in(home, ToolCall | ToolResult)
    assert [(type(event), event.thread) for event in tools] == [
        (ToolCall, ""),
        (ToolCall, "a1"),
        (ToolResult, "a1"),
        (ToolResult, ""),
    ]
    assert prompts_in(home) == ["Go"]


def test_a_cost_state_adds_only_what_no_response_holds(home):
    session = cost_state(ClaudeSession(home).prompt("Hi").answer(output=5), 12)
    # Live again, so the total lags.
    session.prompt("More").answer(output=100).save()
    assert [usage.tokens.output for usage in events_in(home, Usage)] == [7]
    assert output_by_session(home) == {session.id: 112}


def test_a_fork_does_not_repeat_the_cost_state_that_it_inherits(home):
    original = cost_state(ClaudeSession(home).prompt("Hi").answer(output=5), 12).save()
    fork = original.fork("fork").prompt("Aside").answer(input=0, output=20)
    cost_state(fork, 12 + 20 + 3).save()
    assert output_by_session(home) == {original.id: 12, fork.id: 23}


def test_a_copy_with_zero_usage_takes_nothing_away(home):
    original = ClaudeSession(home).prompt("Hi").answer(output=40).save()
    fork = original.fork("fork")
    fork.rows = json.loads(json.dumps(fork.rows).replace(": 40", ": 0"))
    fork.prompt("Aside").answer(output=2).save()
    assert output_by_session(home) == {original.id: 40, fork.id: 2}


def test_a_compaction_call_is_one_response(home):
    session = ClaudeSession(home).prompt("Hi").answer(output=5).save()
    calls = ClaudeSession(home, start=session.now)
    calls.path = session.path.with_suffix("") / "subagents/model-calls/calls.jsonl.record"
    calls.add("attachment", attachment={"type": "model_call", "sent": {"model": "small"}})
    came = {"usage": {"input_tokens": 1, "output_tokens": 30}}
    calls.prompt("Summarise").add("attachment", attachment={"type": "model_call", "came": came})
    calls.save()
    assert [(r.model, r.tokens.output) for r in events_in(home, Response)][1:] == [("small", 30)]
    assert prompts_in(home) == ["Hi"]


def test_a_warm_up_adds_usage_but_no_session(home, agentwake):
    warm_up = ClaudeSession(home)
    warm_up.path = warm_up.path.with_name("agent-1f.jsonl")
    warm_up.common |= {"isSidechain": True, "agentId": "1f"}
    warm_up.answer(output=9).save()
    totals = agentwake("usage", "--json", "--home", home).json["totals"]
    assert (totals["sessions"], totals["output_tokens"]) == (0, 9)


def test_a_chosen_title_outranks_a_later_generated_one(home):
    session = ClaudeSession(home).prompt("Hi").add("custom-title", customTitle="Mine")
    session.add("ai-title", aiTitle="Generated").save()
    assert [f.text for f in events_in(home, SessionFacts) if f.kind == "title"] == ["Mine"]


def test_its_variable_adds_a_root_to_ones_own_home_alone(home, tmp_path, agentwake, monkeypatch):
    ClaudeSession(tmp_path / "moved").prompt("Hi").save()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "moved/.claude"))
    assert agentwake("usage", "--json").json["totals"]["sessions"] == 1
    assert agentwake("usage", "--json", "--home", home).json["totals"]["sessions"] == 0


def test_a_session_starts_at_its_earliest_record(home):
    session = ClaudeSession(home).add("queue-operation").prompt("Hi").answer().save()
    found = read_home(home)[0][session.id]
    assert found.ended - found.started == 2_000_000


def test_a_call_with_a_short_id_finds_its_result(home):
    session = ClaudeSession(home).prompt("Go").run("ls")
    session.rows = json.loads(json.dumps(session.rows).replace(session.call_id, "call_0"))
    session.save()
    call, result = events_in(home, ToolCall | ToolResult)
    assert call.key == result.key != "call_0"


def test_a_row_written_late_does_not_uncover_later_ones(home):
    session = ClaudeSession(home).prompt("Hi").answer(output=5).prompt("More").answer(output=20)
    session.rows.append(session.rows.pop(1))
    cost_state(session, 25).save()
    assert output_by_session(home) == {session.id: 25}


@pytest.mark.parametrize(
    ("fields", "prompts"),
    [
        ({"commandMode": "prompt", "origin": {"kind": "human"}}, ["Also this"]),
        ({"commandMode": "task-notification"}, []),
        ({"origin": {"kind": "peer"}}, []),
        ({"isMeta": True}, []),
    ],
)
def test_a_queued_command_is_a_prompt_if_a_person_sent_it(home, fields, prompts):
    queued = {"type": "queued_command", "prompt": "Also this", **fields}
    ClaudeSession(home).add("attachment", attachment=queued).answer().save()
    assert prompts_in(home) == prompts


def test_what_a_tool_adds_is_no_prompt(home):
    command = "<command-message>lint</command-message><command-name>/lint</command-name>"
    session = ClaudeSession(home).prompt("Go").call("SlashCommand", {}).result()
    session.prompt(command, sourceToolUseID=session.call_id).save()
    assert prompts_in(home) == ["Go"]


def test_a_compaction_call_that_got_no_answer_is_no_response(home):
    came = {"isAborted": True, "usage": {"input_tokens": 0, "output_tokens": 0}}
    session = ClaudeSession(home).prompt("Hi")
    session.add("attachment", attachment={"type": "model_call", "came": came}).save()
    assert events_in(home, Response) == []
