"""Run as a program: leave thread n as SIGKILL left it just before its nth write, for every n.

It imports once and forks for each thread. That is safe here, where no other thread is running, and
would not be inside pytest.
"""

import gc
import os
import signal
import sys
import traceback
from itertools import count

from tests.deployment.scenario import TURNS, Deployment, connect


def die_before_write(saver, number, is_async):
    writes = count(1)

    def guarded(write):
        def guard(*args, **kwargs):
            if next(writes) == number:
                os.kill(os.getpid(), signal.SIGKILL)
            return write(*args, **kwargs)

        return guard

    for name in ("aput", "aput_writes") if is_async else ("put", "put_writes"):
        setattr(saver, name, guarded(getattr(saver, name)))


def converse(number, database, is_async, adapter, durability):
    with connect(database, is_async) as (saver, loop):
        die_before_write(saver, number, is_async)
        app = Deployment(saver, loop, adapter)
        for turn in TURNS:
            app.say(turn, number, durability=durability)


def main(database, mode, adapter, durability):
    """Print the number of the first thread that got to its end. All before it were killed."""
    Deployment(None, None, adapter)  # Loads what is imported late.
    gc.freeze()  # A collection in a child would copy the whole heap.
    for number in count(1):
        if (child := os.fork()) == 0:
            try:
                converse(number, database, mode == "async", adapter, durability)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code != -signal.SIGKILL:
            print(number)
            sys.exit(code)


if __name__ == "__main__":
    main(*sys.argv[1:])
