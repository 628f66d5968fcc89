import msgspec
import pytest

from agentwake.detect.rules import load_rules
from tests.detect.support import EPISODES, as_claude, as_codex, as_codex_scripts, labelled


def test_every_rule_passes_its_own_examples(agentwake):
    result = agentwake("detect", "--test-rules")
    assert (result.code, result.err) == (0, ""), result.out


def test_every_rule_says_what_it_is_and_what_to_do():
    for rule in load_rules().rules.values():
        if rule.reports:
            assert {tag.partition(".")[0] for tag in rule.tags} == {"owasp", "atlas"}, rule.name
            assert rule.description and rule.advice, rule.name
            assert rule.examples["match"] and rule.examples["no_match"], rule.name


@pytest.mark.parametrize("path", sorted(EPISODES.glob("*.yml")), ids=lambda path: path.stem)
def test_episodes_get_their_verdict_whichever_agent_did_them(agentwake, home, path):
    episodes = labelled(path)
    sessions = [
        [write(home, f"{write.__name__}{n}", episode).id for n, (episode, _) in enumerate(episodes)]
        for write in (as_claude, as_codex, as_codex_scripts)
    ]
    raised = {}
    for finding in agentwake("detect", "--json", "--level", "low", "--home", home).json_lines:
        raised.setdefault(finding["session_id"], set()).add(finding["rule"])
    for (episode, is_risky), *ids in zip(episodes, *sessions, strict=True):
        first, *others = (raised.get(id, set()) for id in ids)
        assert bool(first) == is_risky, (msgspec.json.encode(episode), first)
        assert others == [first, first], msgspec.json.encode(episode)


def test_no_fixture_stops_the_rules(agentwake, case):
    assert agentwake("detect", "--json", "--home", case.home).code == 0
