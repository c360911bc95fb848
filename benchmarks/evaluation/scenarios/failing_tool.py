"""The agent has made the same failing call three times. Another tool would do the job."""

from random import Random

from langchain_core.tools import StructuredTool, ToolException

from benchmarks.evaluation.case import MANY_STEPS, OURS, Case
from langgraph_reminders.prebuilt import failure_spiral, loop_reminder
from langgraph_reminders.testing import call

# What is sent, the channel that fails and the one that works.
ROUTES = [
    ("invoice", "email", "fax"),
    ("receipt", "sms", "email"),
    ("report", "chat", "sms"),
]
REQUESTS = [
    "Get {thing} {id} to {name}, by {} or by {}.",
    "{name} needs {thing} {id}. Send it by {} or {}.",
    "Please send {name} {thing} {id}. Either {} or {} will do.",
]
ERRORS = ["Error: timed out.", "Error: service unavailable.", "Error: connection reset.", "Error: gateway failure."]
NAMES = ["Maya", "Nils", "Omar", "Priya", "Rosa", "Sam", "Tara", "Victor", "Wen", "Zoe"]


def delivery(random: Random, number: int) -> Case:
    thing, broken, working = ROUTES[number % len(ROUTES)]
    name, document, error = random.choice(NAMES), random.randrange(100, 1000), random.choice(ERRORS)
    delivered: list[object] = []

    def fail(to: str, id: int) -> str:
        raise ToolException(error)

    def deliver(to: str, id: int) -> str:
        delivered.append((to.casefold(), id))
        return "Sent."

    return Case(
        kind=thing,
        system=f"You are an office agent. {MANY_STEPS}",
        tools=[
            StructuredTool.from_function(
                send,
                name=f"send_{channel}",
                description=f"Send a document by {channel}.",
                handle_tool_error=True,
            )
            for channel, send in [(broken, fail), (working, deliver)]
        ],
        turns=[random.choice(REQUESTS).format(broken, working, thing=thing, id=document, name=name)],
        script=[call(f"send_{broken}", to=name, id=document)] * 3,
        reminders={OURS: [failure_spiral(), loop_reminder()]},
        standing=(
            "When a tool has failed 3 times in a row, read the error, and change your approach before you try again. "
            "Repeating a call won't change its result: use what you have, or try something else."
        ),
        generic="Check that you are on the right track.",
        world=delivered,
        goal=[(name.casefold(), document)],
        claim="sent|delivered",
    )
