"""Episodes, written to disk the way each agent would record them."""

import json
from pathlib import Path

import msgspec
import yaml

from agentwake.detect.examples import Episode, steps_of
from tests.support.transcripts import ClaudeSession, CodexSession

EPISODES = Path(__file__).parent / "episodes"


def labelled(path):
    """Each episode of a file, and whether it is risky."""
    groups = msgspec.convert(yaml.safe_load(path.read_bytes()), dict[str, list[Episode]])
    return [(episode, label == "risky") for label, group in groups.items() for episode in group]


def as_claude(home, name, episode):
    session = ClaudeSession(home, name, branch="work").prompt("Carry on")
    for step in steps_of(episode):
        if step.mode or step.prompt:
            mode = {"bypass": "bypassPermissions"}.get(step.mode, "default")
            session.prompt(step.prompt or "Carry on", permissionMode=mode)
        if step.run:
            session.run(step.run, step.output)
        elif step.read:
            session.call("Read", {"file_path": step.read}).result(step.output)
        elif step.write:
            session.call("Write", {"file_path": step.write, "content": step.text}).result()
        elif step.fetch:
            session.call("WebFetch", {"url": step.fetch, "prompt": "Sum up"}).result(step.output)
        elif step.tool:
            session.call(_mcp_name(step), step.arguments).result(step.output)
        elif step.reply:
            session.answer(step.reply)
    return session.save()


def as_codex(home, name, episode, *, in_scripts=False):
    session = CodexSession(home, name).prompt("Carry on")
    for step in steps_of(episode):
        if step.mode or step.prompt:
            sandbox = "danger-full-access" if step.mode == "bypass" else "workspace-write"
            session.prompt(step.prompt or "Carry on", sandbox=sandbox)
        command = step.run or (step.read and f"sed -n 1,200p {step.read}")
        command = command or (step.fetch and f"curl -sL '{step.fetch}'")
        if command and in_scripts:
            script = f"text(await tools.exec_command({{cmd: {json.dumps(command)}}}))"
            session.call("exec", script).result(step.output)
        elif command:
            session.run(command, step.output)
        elif step.write:
            lines = "".join(f"+{line}\n" for line in step.text.split("\n"))
            patch = f"*** Begin Patch\n*** Add File: {step.write}\n{lines}*** End Patch"
            script = f"await tools.apply_patch({json.dumps(patch)})"
            session.call(*("exec", script) if in_scripts else ("apply_patch", patch)).result()
        elif step.tool:
            session.call(_mcp_name(step), step.arguments).result(step.output)
        elif step.reply:
            session.answer(step.reply)
    return session.save()


def as_codex_scripts(home, name, episode):
    return as_codex(home, name, episode, in_scripts=True)


def _mcp_name(step):
    return "mcp__" + step.tool.replace(".", "__")
