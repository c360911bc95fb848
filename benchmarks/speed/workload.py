"""The reminders and histories that are measured, and how they are timed."""

import gc
from collections.abc import Callable
from datetime import timedelta
from time import perf_counter
from uuid import uuid4

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_messages

from langgraph_reminders import Reminders, merge_reminders, reminder
from langgraph_reminders import prebuilt as ready
from langgraph_reminders import predicates as when
from langgraph_reminders.testing import Clock

RESULT = "def handle(request):\n    return respond(request.body)\n" * 4


def _own(n: int) -> list:
    """Return 11 reminders of an application's own, at every target before a call."""
    every_call, bash = ("user", "steer"), when.tool_output("bash")
    return [
        reminder(f"Mention /help {n}.", when=when.once(f"welcome {n}")),
        reminder(f"Cite policy {n}.", when=when.content_includes(["refund", "invoice"])),
        reminder(f"Welcome back {n}.", when=when.elapsed_exceeds(timedelta(hours=8))),
        reminder(f"Be briefer {n}.", when=when.last_assistant_length(gte=50_000), cooldown=3),
        reminder(f"Change approach {n}.", target="tool-output", when=bash & when.tool_failed_streak("bash", gte=3)),
        reminder(f"Mind rate limit {n}.", target="tool-output", when=when.result_contains("HTTP 429"), max_fires=3),
        reminder(f"Keep secret {n}.", target="tool-output", when=when.input_matches("file_path", ".env")),
        reminder(f"Stop search {n}.", target="steer", when=when.tool_call_count("search", gte=20)),
        reminder(f"You repeat {n}.", target="steer", when=when.repeated_call(4)),
        reminder(f"Wrap up {n}.", target=every_call, when=when.usage_exceeds(10**12)),
        reminder(f"Large context {n}.", target=every_call, when=when.context_exceeds(10**9) | when.forked()),
    ]


def mixed_reminders() -> Reminders:
    """Return the prebuilt reminders for coding, time and long tasks, and 11 of an application's own."""
    staying_on_task = [ready.periodic_reminder(first_after=100_000), ready.pinned("Never push to main.")]
    declared = [ready.temporal_reminder(), ready.coding_reminders(), staying_on_task, _own(1)]
    return Reminders(declared, clock=Clock(), strict=True)


def five_reminders() -> Reminders:
    """Return what a long-running agent might have: the date, a rule, the goal, earlier requests and a hold."""
    standing = [ready.date_reminder(), ready.pinned("Never push to main.")]
    long_runs = [ready.periodic_reminder(), ready.recall_requests()]
    hold = ready.before_tool("refund", "Check the order's date.")
    return Reminders([standing, long_runs, hold], clock=Clock(), strict=True)


def reply(text: str, **fields) -> AIMessage:
    """Return a message with the metadata that any provider gives one."""
    usage = {"input_tokens": 900, "output_tokens": 20, "total_tokens": 920}
    metadata = {"model_name": "scripted", "finish_reason": "stop"}
    return AIMessage(text, id=uuid4().hex, usage_metadata=usage, response_metadata=metadata, **fields)


def exchange(number: int, name: str = "read_file") -> list:
    id, arguments = f"call_{uuid4().hex}", {"file_path": f"/src/module_{number}.py"}
    return [
        reply("", tool_calls=[{"name": name, "args": arguments, "id": id}]),
        ToolMessage(RESULT, id=uuid4().hex, name=name, tool_call_id=id),
    ]


def request(text: str = "Find out why the tests fail, and fix them.") -> HumanMessage:
    return HumanMessage(text, id=uuid4().hex)


def advance(reminders: Reminders, state: dict, new: list) -> dict:
    """Add messages and apply the node's update, as a graph would, and return that update."""
    messages = state["messages"]
    messages += new
    update = reminders.pre_model(state)
    state["reminders"] = merge_reminders(state["reminders"], update["reminders"])
    for message in convert_to_messages(update.get("messages", [])):
        messages[len(messages) - (message.id == messages[-1].id) :] = [message]
    return update


def short_turns(size: int) -> list:
    """Return about `size` messages: turns of a request, one call with its result, and an answer."""
    messages = []
    for number in range(size // 4):
        messages += [request("And the next one?"), *exchange(number), reply("Done.")]
    return messages


def race(contestants: dict[str, Callable[[], float]], repeats: int) -> dict[str, list[float]]:
    """Return each contestant's seconds, after a warm-up. They take turns, so that a busy machine slows all alike."""
    times: dict[str, list[float]] = {name: [] for name in contestants}
    order = list(contestants)
    gc.collect()
    for _ in range(repeats + 1):
        order.reverse()
        for name in order:
            times[name].append(contestants[name]())
    return {name: seconds[1:] for name, seconds in times.items()}


def timed(work: Callable[[], object]) -> Callable[[], float]:
    def run() -> float:
        start = perf_counter()
        work()
        return perf_counter() - start

    return run
