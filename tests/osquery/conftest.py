import sys
from contextlib import ExitStack, closing

import pytest

collect_ignore_glob = ["test_*.py"] if sys.platform == "win32" else []

FROM_SOURCE = (sys.executable, "-m", "agentwake", "osquery")


@pytest.fixture
def extension(home):
    """Starts the extension on the `home` fixture, unless the flags name other homes."""
    from tests.osquery.peer import Running

    with ExitStack() as stack:

        def start(*flags, command=FROM_SOURCE, wait=True, **options):
            homes = () if "--home" in flags else ("--home", home)
            running = stack.enter_context(closing(Running(command, *homes, *flags, **options)))
            return running.ready() if wait else running

        yield start
