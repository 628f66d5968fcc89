import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from threading import Event

import apsw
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


@pytest.fixture
def in_process(agentwake):
    """Runs the command here, where it can be patched, while another thread drives it."""
    from tests.osquery.peer import Driver, Manager

    def run(drive, *flags):
        def driving():
            try:
                driver.wait_until_ready(lambda: not ended.is_set())
                drive(driver)
            finally:
                manager.stop()

        ended, handler, path = Event(), signal.getsignal(signal.SIGTERM), list(sys.path)
        with closing(Manager().start()) as manager, ThreadPoolExecutor() as pool:
            driver = Driver(manager)
            driven = pool.submit(driving)
            result = agentwake("osquery", "--socket", manager.socket, "--interval", 0, *flags)
            ended.set()
            signal.signal(signal.SIGTERM, handler)
            apsw.soft_heap_limit(0)
            sys.path[:] = path
            assert result.code == 0, result.err
            driven.result()
        return result

    return run
