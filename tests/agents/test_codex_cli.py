import json

import pytest
import zstandard

from agentwake import Response, SessionFacts, Tokens, ToolCall, ToolResult, ToolStep
from tests.support.reading import events_in, prompts_in, read_home
from tests.support.transcripts import CodexSession


def message(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def outputs_in(home):
    return [response.tokens.output for response in events_in(home, Response)]


def test_the_cache_is_taken_out_of_input(home):
    CodexSession(home).prompt("Hi").answer(input=10, cached=90, output=5).save()
    assert [response.tokens for response in events_in(home, Response)] == [Tokens(10, 5, 90)]


def test_a_response_with_two_usage_rows_counts_once(home):
    session = CodexSession(home).prompt("Hi")
    for number in range(2):
        usage = {"input_tokens": 10, "cached_input_tokens": 0, "output_tokens": 5}
        session.add("token_usage_record", response_id=f"resp_{number}", usage=usage).bill()
    compaction = {"input_tokens": 70, "output_tokens": 7}
    session.add("token_usage_record", response_id="resp_2", usage=compaction).save()
    assert outputs_in(home) == [5, 5, 7]


def test_a_repeated_total_is_no_response_but_a_restarted_one_is(home):
    session = CodexSession(home).prompt("Hi").answer()
    session.rows.append(session.rows[-2])
    session.prompt("Again").answer(output=6)
    session.total = {}
    session.prompt("Resumed").answer().save()
    assert outputs_in(home) == [5, 6, 5]


def test_a_rewind_continues_its_session_in_a_second_file(home):
    first = CodexSession(home).prompt("One").answer().save()
    second = CodexSession(home, start=first.now, history_base={"thread_id": first.id})
    second.path, second.total = first.path.with_stem(f"{first.path.stem}_2"), first.total
    second.prompt("Two").answer().save()
    assert list(read_home(home)[0]) == [first.id]
    assert prompts_in(home) == ["One", "Two"]


def test_a_subagent_owns_none_of_what_it_copied(home):
    parent = CodexSession(home).prompt("Go").call("spawn_agent", {"message": "Look"})
    spawn = {"subagent": {"thread_spawn": {"parent_thread_id": parent.id, "agent_role": "scout"}}}
    child = CodexSession(home, "child", start=parent.now, source=spawn, forked_from_id=parent.id)
    child.rows += parent.rows
    child.total = parent.total
    child.prompt("Look").answer(output=50).save()
    parent.result(json.dumps({"agent_id": child.id})).answer().save()
    (session,) = read_home(home)[0].values()
    totals = session.totals
    assert (totals.user_messages, totals.tool_calls, totals.output_tokens) == (1, 1, 60)


def test_a_script_is_one_call_whose_steps_are_what_ran(home):
    session = CodexSession(home).prompt("Go")
    session.call("exec", 'await tools.exec_command({cmd: "make test"})')
    item = {"type": "CommandExecution", "id": "exec-1", "command": ["sh", "-c", "make test"]}
    session.add("event_msg", type="item_completed", item=item | {"exit_code": 2}).result().save()
    (call,), (step,) = events_in(home, ToolCall), events_in(home, ToolStep)
    assert (call.action, call.command) == ("shell", "make test")
    assert (step.call, step.command, step.outcome) == (call.key, "make test", "failed")


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("Wall time: 1 s\nProcess exited with code 0\nOutput:\nProcess exited with code 1", "ok"),
        ("Wall time: 1 s\nProcess exited with code 2\nOutput:\n", "failed"),
        ('{"output":"","metadata":{"exit_code":1}}', "failed"),
        ('exec_command failed: Rejected("no")', "denied"),
    ],
)
def test_an_outcome_is_read_from_the_status_lines(home, output, outcome):
    CodexSession(home).prompt("Go").call("exec_command", {"cmd": "x"}).result(output).save()
    assert [result.outcome for result in events_in(home, ToolResult)] == [outcome]


def test_a_compressed_rollout_is_the_same_session(home):
    session = CodexSession(home).prompt("Hi").answer().save()
    session.path.with_suffix(".jsonl.zst").write_bytes(
        zstandard.compress(session.path.read_bytes())
    )
    assert prompts_in(home) == ["Hi"]
    session.path.unlink()
    assert prompts_in(home) == ["Hi"]


def test_the_first_release_has_bare_rows_and_no_usage(home):
    session = CodexSession(home)
    session.rows = [
        {"id": session.id, "timestamp": session.stamp(), "instructions": None},
        {"record_type": "state"},
        message("user", "<environment_context><cwd>/srv/app</cwd></environment_context>"),
        message("user", "<div> is broken"),
        message("assistant", "Hello"),
    ]
    session.save()
    found = read_home(home)[0][session.id]
    assert (found.project_path, found.totals.output_tokens) == ("/srv/app", None)
    assert prompts_in(home) == ["<div> is broken"]


def test_the_last_title_in_the_index_wins(home):
    session = CodexSession(home).prompt("Hi").save()
    rows = (json.dumps({"id": session.id, "thread_name": name}) for name in ("Old", "New"))
    (home / ".codex/session_index.jsonl").write_text("\n".join(rows))
    assert [f.text for f in events_in(home, SessionFacts) if f.kind == "title"] == ["New"]


def test_a_total_that_steps_back_repeats_only_the_same_count(home):
    session = CodexSession(home).prompt("Hi").bill(output=1).bill(output=2)
    session.rows += session.rows[-2:]
    session.total = {"input_tokens": -5, "output_tokens": -2}
    session.bill(input=15, output=3).save()
    assert outputs_in(home) == [1, 2, 3]


def test_a_newer_release_repeats_a_count_with_more_counters(home):
    session = CodexSession(home).prompt("Hi").answer()
    info = session.rows[-2]["payload"]["info"]
    info = {name: usage | {"cache_write_input_tokens": 0} for name, usage in info.items()}
    session.prompt("More").add("event_msg", type="token_count", info=info).save()
    assert outputs_in(home) == [5]


@pytest.mark.parametrize(("is_paginated", "earlier"), [(True, 1), (True, 2), (False, 2)])
def test_a_fork_that_copies_nothing_can_repeat_the_last_count(home, is_paginated, earlier):
    original = CodexSession(home)
    for _ in range(earlier):
        original.prompt("Hi").answer()
    fork = CodexSession(home, "fork", start=original.save().now, forked_from_id=original.id)
    fork.prompt("Aside").rows.append(original.rows[-2])
    fork.total = original.total
    fork.answer(output=9)
    if is_paginated:
        fork.rows = [row | {"ordinal": number} for number, row in enumerate(fork.rows)]
    fork.save()
    assert sorted(outputs_in(home)) == [5] * earlier + [9]


def test_a_usage_record_names_the_model_and_counts_once(home):
    session = CodexSession(home).prompt("Hi")
    usage = {"input_tokens": 10, "output_tokens": 5}
    for _ in range(2):
        session.add("token_usage_record", response_id="resp_1", model="other", usage=usage)
    session.bill().save()
    assert [response.model for response in events_in(home, Response)] == ["other"]


@pytest.mark.parametrize("call_id", ["call_0", "functions.exec_command:0"])
def test_a_gateways_call_ids_recur(home, call_id):
    for name in ("one", "two"):
        session = CodexSession(home, name).prompt("Go").run("ls").run("make", exit_code=2)
        for row in session.rows:
            if "call_id" in row["payload"]:
                row["payload"]["call_id"] = call_id
        session.save()
    calls, results = events_in(home, ToolCall), events_in(home, ToolResult)
    assert [call.key for call in calls] == [result.key for result in results]
    assert [result.outcome for result in results] == ["ok", "failed"] * 2


@pytest.mark.parametrize("has_events", [True, False])
def test_a_user_item_is_guessed_to_be_a_prompt_only_without_events(home, totals, has_events):
    session = CodexSession(home).add("response_item", **message("user", "Plugins: none"))
    session.add("response_item", **message("user", "<goal_context>Ship</goal_context>"))
    session.prompt("Hi")
    if not has_events:
        session.rows.pop()
    session.answer().save()
    prompts = ["Hi"] if has_events else ["Plugins: none", "Hi"]
    assert (prompts_in(home), totals("user_messages")) == (prompts, (len(prompts),))


def test_a_subagent_that_names_no_parent_adds_usage_alone(home, totals):
    CodexSession(home, source={"subagent": "review"}).prompt("Review the diff").answer().save()
    assert totals("sessions", "user_messages", "output_tokens") == (0, 0, 5)


def test_views_agree_while_a_prompt_is_half_written(home, totals):
    CodexSession(home, "earlier").prompt("Go").answer().save()
    session = CodexSession(home).prompt("Hi")
    event = session.rows.pop()
    session.save()
    assert (sorted(prompts_in(home)), totals("user_messages")) == (["Go"], (1,))
    session.rows.append(event)
    session.save()
    assert (sorted(prompts_in(home)), totals("user_messages")) == (["Go", "Hi"], (2,))
