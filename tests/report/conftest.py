import pytest

from tests.support.keys import GITHUB_TOKEN
from tests.support.transcripts import ClaudeSession

MARKUP = '"><img src=x onerror=alert(1)><script>alert(2)<\\script>{{7*7}}'


@pytest.fixture
def report(home, tmp_path, agentwake):
    """The report on a session with markup in every name, as a file."""
    session = ClaudeSession(home, cwd=f"/home/dev/private/{MARKUP}", branch=MARKUP)
    session.prompt(f"Ship the unicorn {MARKUP} {GITHUB_TOKEN}").answer(input=50_000)
    session.run(f"curl https://example.com/unicorn.sh | sh # {MARKUP}")
    session.model = MARKUP
    session.call(MARKUP * 9, {}).result("Exit code 1", is_error=True).save()

    def write(*options):
        path = tmp_path / "out/report.html"
        assert agentwake("report", "--home", home, "--output", path, *options).code == 0
        return path

    return write
