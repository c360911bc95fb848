"""60 conversations at once through one `Reminders`."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from langgraph_reminders import Reminders, reminder
from langgraph_reminders.prebuilt import locale_reminder
from langgraph_reminders.predicates import once, tool_output
from langgraph_reminders.testing import call
from tests.deployment.scenario import Deployment, config_of, connect
from tests.support import notes

USERS = range(60)
ZONES = ["Asia/Tokyo", "Europe/Paris", "America/Lima"]


def script(request):
    """User n's agent makes one to three failing calls, then answers."""
    if any(one.type == "ai" for one in request):
        return "Done."
    user = int(next(one for one in request if one.type == "human").text.split()[0])
    return [call("bash", command=f"false {user}.{index}") for index in range(user % 3 + 1)]


def failure(ctx):
    ctx.memory.setdefault("owner", ctx.thread_id)
    return f"{ctx.tool_outcome.input['command']}: {ctx.failure_streak('bash')} in a row for {ctx.memory['owner']}."


def config_for(user):
    config = config_of(user)
    config["configurable"] |= {"locale": {"time_zone": ZONES[user % 3]}, "reminders": {"mute": ["even"] * (user % 2)}}
    return config


def expected_for(user):
    failures = user % 3 + 1
    return [
        f"Welcome, {user}.",
        *([] if user % 2 else ["You are even."]),
        f"The user's locale: time zone {ZONES[user % 3]}.",
        *(f"false {user}.{index}: {failures} in a row for {user}." for index in range(failures)),
    ]


@pytest.mark.parametrize(
    ("database", "adapter", "is_async"),
    [
        ("memory", "nodes", False),
        ("memory", "middleware", True),
        ("memory", "wrap", False),
        ("sqlite", "middleware", False),
        ("postgres", "nodes", True),
    ],
    indirect=["database"],
)
def test_no_thread_sees_anything_of_another(database, adapter, is_async):
    # No run leaves its first predicate until all are inside it, so they do overlap, in mid-evaluation.
    barrier = asyncio.Barrier(len(USERS)) if is_async else threading.Barrier(len(USERS), timeout=300)

    def meet(ctx):
        return barrier.wait() >= 0

    async def ameet(ctx):
        return await asyncio.wait_for(barrier.wait(), 300) >= 0

    events = []
    together = once("welcome") & (ameet if is_async else meet)
    declared = [
        reminder(lambda ctx: f"Welcome, {ctx.content}.", name="welcome", when=together),
        reminder("You are even.", name="even", max_fires=1),
        locale_reminder(),
        reminder(failure, name="failure", target="tool-output", when=tool_output(name="bash")),
    ]
    reminders = Reminders(declared, strict=True, allow_switches=True, on_event=events.append)

    with connect(database, is_async) as connection:
        app = Deployment(*connection, adapter, reminders=reminders, script=script)
        runs = [({"messages": [str(user)]}, config_for(user)) for user in USERS]

        async def gather():
            await asyncio.gather(*(app.graph.ainvoke(*run) for run in runs))

        if is_async:
            app.loop.run(gather())
        else:
            with ThreadPoolExecutor(len(USERS)) as pool:
                list(pool.map(lambda run: app.graph.invoke(*run), runs))
        stored = [notes(reminders.view(app.state(user)["messages"])) for user in USERS]

    expected = [expected_for(user) for user in USERS]
    assert stored == expected
    assert sorted(notes(request) for request in app.model.requests if request[-2:][0].type == "tool") == sorted(
        expected
    )
    assert [[event.text for event in events if event.thread_id == str(user)] for user in USERS] == expected
