"""Installed outside the checkout, it does its main job."""

import json
import subprocess
import sys

import pytest

from scripts.generate_docs import ROOT


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def git_url(_):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.service
@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_installed_copy_runs(package, tmp_path, fixture_case):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    programs = tmp_path / "venv/bin"
    subprocess.run([programs / "pip", "install", "-q", package(tmp_path)], check=True)
    case = fixture_case("claude_code-subagent-folders")

    def run(*arguments):
        command = [programs / "agentwake", *arguments, "--home", case.home]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    case.assert_totals(json.loads(run("usage", "--json"))["totals"])
    assert '"invoke_agent' in run("export", "--format", "otlp-json", "--output", "-")
    assert run("detect", "--json") == ""
    run("report", "--output", "report.html")
    assert "</html>" in (tmp_path / "report.html").read_text("utf-8")
