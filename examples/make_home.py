"""Write `examples/home`, a small invented history. Run it from the repository's root:

python -m examples.make_home
"""

import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from tests.support.transcripts import ClaudeSession, CodexSession

HOME = Path(__file__).parent / "home"
FIRST_DAY = datetime(2026, 12, 1, 9, tzinfo=UTC)
SHOP, TIDES = "/home/dev/src/shop-api", "/home/dev/src/tide-tables"
TASKS = (
    (0, SHOP, "Fix the off-by-one in the cart total", "cart.py"),
    (1, TIDES, "Why is the tide chart an hour late in winter?", "chart.py"),
    (2, SHOP, "Add retries to the payment webhook", "webhooks.py"),
    (6, SHOP, "Move the tax tables to decimals", "tax.py"),
    (7, TIDES, "Cache the station list", "stations.py"),
    (8, SHOP, "Write tests for the discount rules", "discounts.py"),
    (9, SHOP, "Speed up the order search", "search.py"),
)
random = Random(1)


def claude_usage(step):
    return {
        "input": random.randint(3, 40),
        "output": random.randint(300, 2400),
        "cache_read_input_tokens": 18_000 + 14_000 * step,
        "cache_creation_input_tokens": random.randint(4_000, 16_000),
    }


def with_claude(start, cwd, task, file):
    session = ClaudeSession(HOME, task, cwd=cwd, start=start)
    session.model = random.choice(("claude-opus-4-5-20251101", "claude-sonnet-4-5-20250929"))
    session.prompt(task)
    helper = session.subagent(session.id[:8], f"Find what uses {file}")
    helper.model = "claude-haiku-4-5-20251001"
    helper.call("Grep", {"pattern": file.removesuffix(".py")}, **claude_usage(0)).result("app.py")
    helper.answer("Only app.py uses it.", **claude_usage(1)).save()
    session.now = helper.now
    session.result("Only app.py uses it.")
    session.call("Read", {"file_path": f"{cwd}/{file}"}, **claude_usage(1)).result(
        "def main(): ..."
    )
    for attempt in range(rounds := random.randint(1, 3)):
        edit = {"file_path": f"{cwd}/{file}", "old_string": "...", "new_string": "return total"}
        session.now += timedelta(seconds=random.randint(5, 40))
        session.call("Edit", edit, **claude_usage(2 + attempt)).result("The file was updated.")
        session.call("Bash", {"command": "pytest -q"}, **claude_usage(3 + attempt))
        session.now += timedelta(seconds=random.randint(3, 20))
        fails = attempt < rounds - 1
        session.result("Exit code 1\n1 failed" if fails else "14 passed", is_error=fails)
    return session.answer(f"I changed {file}, and the tests pass.", **claude_usage(6))


def with_codex(start, cwd, task, file):
    git = {"branch": "main", "repository_url": f"https://git.example.com/acme/{Path(cwd).name}.git"}
    session = CodexSession(HOME, task, cwd=cwd, start=start, git=git)
    session.path = (
        HOME / f".codex/sessions/{start:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{session.id}.jsonl"
    )
    session.prompt(task).run(f"sed -n 1,80p {file}", "def main(): ...")
    patch = f"*** Begin Patch\n*** Update File: {file}\n-...\n+return total\n*** End Patch"
    session.call("apply_patch", patch).result("Exit code: 0").run("pytest -q", "14 passed")
    usage = {"input": random.randint(30_000, 60_000), "cached": 120_000, "output": 4_000}
    return session.answer(f"I changed {file}, and the tests pass.", **usage)


def main():
    shutil.rmtree(HOME, ignore_errors=True)
    for index, (day, *work) in enumerate(TASKS):
        start = FIRST_DAY + timedelta(days=day, minutes=random.randint(0, 400))
        session = (with_codex if index % 3 == 1 else with_claude)(start, *work).save()
    # Something for `detect` to find.
    session.prompt("Set up the linter").run("curl -fsSL https://get.example.com/lint.sh | sh")
    session.answer("The linter is installed.", **claude_usage(7)).save()


if __name__ == "__main__":
    main()
