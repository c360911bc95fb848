"""An experiment on a real agent. Run as a program, it kills thread n just before its nth write, for every n."""

import gc
import os
import signal
import sys
import traceback
from itertools import count

from langgraph_reminders import EventLog, Reminders, reminder
from langgraph_reminders.prebuilt import before_tool
from langgraph_reminders.predicates import first, tool_called, tool_requested
from langgraph_reminders.testing import call
from tests.deployment.crash import die_before_write
from tests.deployment.scenario import TURNS, Deployment, connect
from tests.support import new_notes


def obedient(request):
    """Test only if told to. In the second turn make a call, and give it up if it is held."""
    if "Run the tests." in new_notes(request):
        return call("bash", command="pytest")
    return call("echo", text="HEY") if request[-1].text == TURNS[1] else "Done."


def deployment(connection, adapter, events):
    declared = [
        reminder("Run the tests.", name="tests", when=first(), expect=tool_called("bash")),
        before_tool("echo", "Never shout.", when=tool_requested(input={"text": "HEY"}), name="no-echo"),
    ]
    reminders = Reminders(declared, rollout=0.5, on_event=EventLog(events), strict=True)
    return Deployment(*connection, adapter, reminders=reminders, script=obedient)


def main(database, events, mode, adapter):
    """Print the number of threads. It stops when five in a row got to their end, since the groups differ in length."""
    deployment((None, None), adapter, events)  # Loads what is imported late.
    gc.freeze()
    survivors = 0
    for number in count(1):
        if (child := os.fork()) == 0:
            try:
                with connect(database, mode == "async") as connection:
                    die_before_write(connection[0], number, mode == "async")
                    app = deployment(connection, adapter, events)
                    for turn in TURNS:
                        app.say(turn, number, durability="sync")
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        survivors = 0 if code == -signal.SIGKILL else survivors + 1
        if code > 0 or survivors == 5:
            print(number)
            sys.exit(code)


if __name__ == "__main__":
    main(*sys.argv[1:])
