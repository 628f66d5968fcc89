"""`killed_push.py STEP ARGUMENTS...`: SIGKILL at the STEPth line that writes or records a push.

Every session is a batch of its own. A push that ends first prints how many steps it took.
"""

import os
import signal
import sys

from agentwake.cli import run
from agentwake.fleet import push, receipts, target

WATCHED = {push.__file__, receipts.__file__, target.__file__}
steps = 0


def trace(frame, event, _):
    global steps
    if frame.f_code.co_filename not in WATCHED or frame.f_code.co_name.startswith("<"):
        return None
    steps += event == "line"
    if steps == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    return trace


push.ROWS_PER_BATCH = 1
sys.settrace(trace)
code = run(sys.argv[2:])
print(steps)
sys.exit(code)
