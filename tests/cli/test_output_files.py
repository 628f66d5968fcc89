import stat
import sys

import pytest

from tests.support.transcripts import ClaudeSession


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
@pytest.mark.parametrize(
    "command", ["report", "export --format json", "export --format otlp-json --new-only"]
)
def test_a_new_file_is_private_if_it_holds_text(agentwake, own_home, tmp_path, command):
    ClaudeSession(own_home).prompt("Hello").answer().save()
    (usual := tmp_path / "usual").touch()
    for options, mode in (([], stat.S_IMODE(usual.stat().st_mode)), (["--include-content"], 0o600)):
        path = tmp_path / "new" / str(len(options))
        assert agentwake(*command.split(), "--output", path, *options).code == 0
        assert path.stat().st_size and stat.S_IMODE(path.stat().st_mode) == mode
