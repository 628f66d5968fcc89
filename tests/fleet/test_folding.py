"""However a history reaches the target, the answer is the one that `usage` gives."""

import json
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fleet.support import EVERY_TOOL, Fleet, sessions_in, with_total
from tests.support.corpus import copy_home
from tests.support.transcripts import START, ClaudeSession

either_ledger = pytest.mark.parametrize("is_lost", [False, True], ids=["kept", "lost"])


def test_every_case_gives_what_usage_gives_once_or_copied(case, fleet):
    fleet.push(case.home)
    expected = fleet.local_usage(case.home)
    assert fleet.usage() == expected
    case.assert_totals(expected["totals"])

    fleet.push(case.home, host="desktop")
    assert fleet.usage() == expected
    assert {row["host"] for row in fleet.usage("host")["rows"]} <= {"laptop"}
    assert fleet.usage(EVERY_TOOL) == fleet.local_usage(case.home, EVERY_TOOL)


@either_ledger
def test_a_remainder_that_later_responses_explain_is_withdrawn(home, fleet, is_lost):
    session = ClaudeSession(home).prompt("Hi")
    helper = session.subagent("a1").answer(output=40)
    session.now = helper.now
    with_total(session.result().answer(), input=30, output=50).save()
    fleet.push(home)
    assert fleet.sql("SELECT output_tokens AS n FROM usage WHERE is_bulk") == [{"n": 40}]

    helper.save()
    if is_lost:
        fleet.lose_ledger()
    fleet.push(home)
    fleet.assert_matches(home)
    assert fleet.totals()["output_tokens"] == 50
    fleet.compact()
    fleet.assert_matches(home)


def test_a_stale_copy_that_pushes_last_brings_no_remainder_back(home, fleet):
    session = ClaudeSession(home).prompt("Hi")
    helper = session.subagent("a1").answer(output=40)
    session.now = helper.now
    with_total(session.result().answer(), input=30, output=53).save()
    stale = fleet.copy_of(home, "desktop")
    helper.save()
    fleet.push(home)
    fleet.push(stale, host="desktop")
    fleet.assert_matches(home)
    assert fleet.totals()["output_tokens"] == 53


@either_ledger
def test_events_move_from_a_fork_to_an_original_that_is_read_later(home, fleet, is_lost):
    original = with_total(ClaudeSession(home).prompt("Hi").run("ls"), input=10, output=12)
    fork = original.fork("fork").prompt("Aside").answer(output=20)
    with_total(fork, input=20, output=35).save()
    fleet.push(home)
    original.save()
    if is_lost:
        fleet.lose_ledger()
    fleet.push(home)
    fleet.assert_matches(home)
    assert fleet.totals()["output_tokens"] == 35


@pytest.mark.parametrize("has_its_own", [True, False])
def test_a_fork_on_another_machine_than_its_original_counts_once(home, fleet, has_its_own):
    original = ClaudeSession(home).prompt("Hi").run("ls").answer()
    fork = original.fork("fork")
    (fork.prompt("Aside").answer() if has_its_own else fork).save()
    fleet.push(home, host="desktop")
    fork.path.unlink()
    original.save()
    fleet.push(home)
    fork.save()
    assert fleet.totals() == fleet.local_usage(home)["totals"]
    assert fleet.totals()["sessions"] == 2


def test_a_copy_stamped_anew_counts_on_its_originals_day_alone(home, fleet):
    original = ClaudeSession(home).prompt("Hi").answer(output=7)
    fork = original.fork("fork")
    fork.now += timedelta(days=40)
    fork.rows = [row | {"timestamp": fork.stamp()} for row in fork.rows]
    fork.rows[0]["forkedFrom"] = {"sessionId": original.id}
    fork.prompt("Aside").answer(output=2).save()
    fleet.push(home, host="desktop")
    fork.path.unlink()
    original.save()
    fleet.push(home)
    assert fleet.usage("day", "--since", "2026-04-01")["totals"]["output_tokens"] == 2
    assert fleet.usage("day", "--until", "2026-03-31")["totals"]["output_tokens"] == 7


def test_what_only_a_lost_ledger_knew_still_counts(home, fleet):
    deleted, rewound = sessions_in(home, 2)
    fleet.push(home)
    before = fleet.totals()
    deleted.path.unlink()
    del rewound.rows[1:]
    rewound.answer(output=100).save()
    fleet.lose_ledger()
    fleet.push(home)
    assert fleet.totals()["output_tokens"] == before["output_tokens"] + 100


def test_a_copied_home_counts_under_the_first_host_and_user_and_then_goes_on(home, fleet):
    session = ClaudeSession(home).prompt("Hi").answer(output=5).save()
    fleet.push(home)
    session.prompt("More").answer(output=100).save()
    fleet.push(fleet.copy_of(home, "desktop", "renamed"), host="desktop")
    rows = fleet.usage("host,user")["rows"]
    assert [(row["host"], row["user"], row["output_tokens"]) for row in rows] == [
        ("desktop", "home", 100),
        ("laptop", "home", 5),
    ]
    assert fleet.totals()["sessions"] == 1


def test_bulk_usage_stays_with_its_host_when_a_copy_goes_on(home, fleet):
    session = with_total(ClaudeSession(home).prompt("Hi").answer(), input=10, output=12).save()
    fleet.push(home)
    with_total(session.prompt("More").answer(output=100), input=20, output=115).save()
    fleet.push(home, host="desktop")
    rows = fleet.usage("host")["rows"]
    assert {row["host"]: row["output_tokens"] for row in rows} == {"laptop": 12, "desktop": 103}


def test_a_response_keeps_its_fullest_counts_and_their_cost(home, fleet):
    session = ClaudeSession(home).prompt("Hi").answer(output=1).save()
    early = fleet.copy_of(home, "desktop")
    session.rows[-1]["message"]["usage"]["output_tokens"] = 900
    session.save()
    fleet.push(home)
    fleet.push(early, host="desktop")
    fleet.assert_matches(home)


def test_two_peoples_equal_ids_are_not_one_event(tmp_path, fleet):
    for user in ("ana", "ben"):
        session = ClaudeSession(tmp_path / user, user).prompt("Hi").answer()
        session.rows[-1]["message"]["id"] = "chatcmpl-1"
        session.save()
        fleet.push(tmp_path / user, host=user)
    assert fleet.totals()["assistant_messages"] == 2


@either_ledger
def test_a_better_store_replaces_a_worse_one(home, fleet, fixture_case, is_lost):
    case = fixture_case("gemini_cli-rewritten-messages")
    chat = next(case.home.rglob("session-*.jsonl"))
    session = json.loads(chat.read_text().splitlines()[0])["sessionId"]
    log = home / chat.relative_to(case.home).parent.with_name("logs.json")
    log.parent.mkdir(parents=True)
    typed = {"sessionId": session, "type": "user", "message": "Hi", "timestamp": START.isoformat()}
    log.write_text(json.dumps([typed | {"messageId": 0}]))
    assert fleet.push(home)["prompts"] == 1
    copy_home(case.home, home)
    if is_lost:
        fleet.lose_ledger()
    fleet.push(home)
    case.assert_totals(fleet.totals())


@either_ledger
def test_a_lower_price_replaces_the_earlier_cost(home, own_home, fleet, is_lost):
    ClaudeSession(home).prompt("Hi").answer(input=1_000_000, output=0).save()
    fleet.push(home)
    (own_home / "config.toml").write_text('[prices."claude-*"]\ninput = 0.25\noutput = 1\n')
    if is_lost:
        fleet.lose_ledger()
    fleet.push(home)
    assert fleet.totals()["cost_usd"] == 0.25


@settings(max_examples=8)
@given(st.data())
def test_any_order_of_growth_pushes_and_losses(
    fixture_case, agentwake, monkeypatch, tmp_path_factory, data
):
    name = data.draw(st.sampled_from(["claude_code-subagent-folders", "codex_cli-fork-replay"]))
    whole, folder = fixture_case(name).home, tmp_path_factory.mktemp("run")
    fleet = Fleet(agentwake, monkeypatch, folder, folder / "fleet")
    home = fleet.copy_of(whole, "laptop")
    lengths = dict.fromkeys(sorted(path.relative_to(whole) for path in whole.rglob("*.jsonl")), 0)
    for _ in range(3):
        for path in lengths:
            lines = (whole / path).read_bytes().splitlines(keepends=True)
            lengths[path] = data.draw(st.integers(lengths[path], len(lines)))
            (home / path).write_bytes(b"".join(lines[: lengths[path]]))
        fleet.push(home, host=data.draw(st.sampled_from(["laptop", "desktop"])))
        data.draw(st.sampled_from([fleet.compact, fleet.lose_ledger, fleet.files]))()
    copy_home(whole, home)
    fleet.push(home)
    fleet.assert_matches(home)
