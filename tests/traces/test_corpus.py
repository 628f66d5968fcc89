"""What holds for the traces of every case."""

import json
import re
import shutil

import pytest

from agentwake import History
from tests.traces.spans import (
    assert_tokens,
    ids,
    named,
    prompts,
    roots,
    spans_in_lines,
    token_totals,
    total,
)


@pytest.mark.parametrize("trace_per", ["session", "turn"])
def test_spans_form_trees_that_add_up_to_usage(case, trace_per, export, agentwake):
    spans = export(case.home, "--trace-per", trace_per)
    totals = agentwake("usage", "--json", "--home", case.home).json["totals"]
    assert_tokens(spans, totals)
    assert total(spans, "asot.cost_usd") == pytest.approx(totals["cost_usd"] or 0, abs=1e-5)
    assert len(named(spans, "chat")) == totals["assistant_messages"]
    assert len(named(spans, "execute_tool ")) == totals["tool_calls"]
    assert len(prompts(s for s in spans if s["parent_span_id"])) == totals["user_messages"]

    places = {span["span_id"]: place for place, span in enumerate(spans)}
    assert len(places) == len(spans)
    assert len(roots(spans)) == len({span["trace_id"] for span in spans})
    for place, span in enumerate(spans):
        assert span["start_time_unix_nano"] <= span["end_time_unix_nano"]
        if span["parent_span_id"]:
            assert places[span["parent_span_id"]] > place
            parent = spans[places[span["parent_span_id"]]]
            assert parent["trace_id"] == span["trace_id"]
            assert not any(name.startswith("gen_ai.usage") for name in parent["attributes"])


def test_no_prompt_or_full_path_leaves(case, export):
    text = json.dumps(export(case.home, "--trace-per=turn"), ensure_ascii=False)
    with History([case.home]) as history:
        paths = [session.project_path or "" for session in history.sessions()]
    for private in (*case.truth.get("prompts", ()), *paths, str(case.home)):
        assert len(private) < 12 or json.dumps(private, ensure_ascii=False)[1:-1] not in text
    assert not re.search(r"/(home|Users)/\w", text)


def test_every_format_and_run_gives_the_same_spans(case, export, agentwake, receiver):
    options = "--home", case.home, "--include-content"
    lines = agentwake("export", "--format=otlp-json", "--output=-", *options).out
    agentwake("export", "--format=otlp", "--endpoint", receiver.url, *options)
    assert export(case.home, "--include-content") == spans_in_lines(lines) == receiver.spans


def test_figures_outlive_files_and_are_sent_once(case, export, send, store, receiver, advance):
    advance(10**9)
    before = export(case.home, "--trace-per=turn")
    assert send("--new-only").code == 0
    assert ids(receiver.spans) == ids(before)

    shutil.rmtree(case.home)
    case.home.mkdir()
    after = export(case.home, "--store", store)
    assert_tokens(after, token_totals(before))
    assert len(named(after, "chat")) == len(named(before, "chat"))
    assert send("--new-only").code == 0
    assert receiver.spans[len(before) :] == []
