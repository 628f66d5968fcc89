from datetime import timedelta

import pytest

from tests.support.keys import GITHUB_TOKEN
from tests.support.transcripts import START, ClaudeSession


def test_it_is_redacted_unless_asked(report):
    page = report().read_text("utf-8")
    assert 'class="level' in page
    assert "unicorn" not in page
    assert "/home/dev" not in page
    page = report("--include-content").read_text("utf-8")
    assert "Ship the unicorn" in page
    assert "example.com/unicorn.sh" in page
    assert GITHUB_TOKEN not in page


def test_markup_is_escaped(report):
    page = report("--include-content").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "<img" not in page


def test_no_history_is_a_page_that_says_so(home, agentwake):
    result = agentwake("report", "--home", home, "--output", "-")
    assert "No history was found" in result.out
    assert str(home) in result.err


@pytest.mark.parametrize(("days", "period"), [(30, "day"), (300, "week"), (60_000, "month")])
def test_its_size_does_not_grow_with_the_history(days, period, home, agentwake):
    session = ClaudeSession(home)
    for step in range(600):
        session.now = START + timedelta(days=days) * step / 600
        session.prompt("Hi").answer()
    session.save()
    page = agentwake("report", "--home", home, "--output", "-").out
    assert f"Spend by {period}" in page
    assert len(page) < 300_000
