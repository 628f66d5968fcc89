import random
import tracemalloc
from dataclasses import replace

import pytest

from agentwake.adr import AgentObserver, ChatMessage, ToolUsage, join_chunks
from agentwake.adr.chunks import within_limit
from tests.support.agent_events import event
from tests.support.transcripts import ClaudeSession


def tool(**arguments):
    return ToolUsage("edit", "tool_use", arguments=arguments)


def assert_well_formed(chunks):
    assert [chunk.chunk_sequence for chunk in chunks] == list(range(len(chunks)))
    assert {(chunk.is_chunked, chunk.total_chunks) for chunk in chunks} == {(True, len(chunks))}
    assert len({chunk.uuid for chunk in chunks}) == len(chunks)
    assert max(len(chunk.to_json()) for chunk in chunks) <= 1_000_000


@pytest.mark.parametrize(
    "messages",
    [
        [ChatMessage("user", "same " * 2000)] * 400,
        [ChatMessage("user", "x")] * 20_000,
        [
            ChatMessage("user", "Hi"),
            ChatMessage("user", "🙂\n" * 300_000),
            ChatMessage("user", "Bye"),
        ],
        [ChatMessage("assistant", "a" * 2_000_000, [tool(lines=[[0]] * 40)] * 1500, 7)],
    ],
    ids=["many", "tiny", "one long text", "many tools"],
)
def test_chunks_fit_and_join_back(messages):
    chunks = list(within_limit(event(*messages)))
    assert_well_formed(chunks)
    random.Random(1).shuffle(chunks)
    (joined,) = join_chunks(chunks)
    assert joined.chat_history == messages
    with pytest.raises(ValueError, match="lacks chunk"):
        join_chunks(chunks[1:])


def test_what_cannot_fit_is_cut_and_flagged():
    vast = event(ChatMessage("assistant", "", [tool(edits=["x" * 100] * 20_000)]))
    (record,) = within_limit(replace(vast, session_context={"notes": "y" * 2_000_000}))
    assert record.is_truncated
    assert len(record.to_json()) <= 1_000_000
    assert "[truncated" in record.chat_history[0].tools[0].arguments["raw"]


def test_a_large_session_streams_in_bounded_memory(home, tmp_path):
    session = ClaudeSession(home)
    for number in range(300):
        session.prompt(f"{number} " + "word " * 20_000).answer()
    session.save()
    observer = AgentObserver(tmp_path, homes=[home])
    tracemalloc.start()
    counts = [len(chunk.chat_history) for chunk in observer.stream("claude")]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(counts) == 600
    assert peak < session.path.stat().st_size / 2


def test_chunk_files_replace_the_file_of_the_smaller_session(home, tmp_path, agentwake):
    session = ClaudeSession(home).prompt("Hello").answer().save()
    options = "adr", "--home", home, "--save-sessions", "--output-dir", tmp_path / "out"
    agentwake(*options)
    session.prompt("word " * 500_000).answer().save()
    agentwake(*options)
    paths = sorted((tmp_path / "out").iterdir())
    assert [path.name.split(".")[2] for path in paths] == [f"chunk000{n}" for n in range(3)]
    assert max(path.stat().st_size for path in paths) <= 1_000_000
