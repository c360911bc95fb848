"""Does each call reuse the whole prompt of the call before it, in a new process too?"""

import os
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver

from benchmarks.evaluation.agent import THREAD, build_agent, make_shell, shell_step
from benchmarks.evaluation.models import ask
from benchmarks.evaluation.scenarios import NOW
from langgraph_reminders import Reminders, reminder, wrap_reminder
from langgraph_reminders.prebuilt import date_reminder, pinned, tool_reminder
from langgraph_reminders.testing import Clock

NONE, OURS, SYSTEM, SINGLE = ARMS = ("no reminder", "our reminders", "in the system prompt", "for a single request")

_LIST = "List my files."
_TURNS = ("Name a fruit.", _LIST, "Name a river.", "Name a metal.", _LIST, "Name a bird.")
_RESTART = 3

MakeModel = Callable[[], BaseChatModel]


@dataclass(frozen=True)
class Call:
    input_tokens: int
    cache_read: int
    reminders: int
    """How many the library added for this call."""
    process: int


def hits(calls: Sequence[Call]) -> list[bool]:
    """Say for each call after the first whether it read at least the previous call's input from the cache."""
    return [0 < earlier.input_tokens <= later.cache_read for earlier, later in pairwise(calls)]


def conclusion(results: dict[str, list[Call]]) -> tuple[str, str]:
    """Return "pass", "fail" or "inconclusive", and why."""
    intact = {arm: all(hits(calls)) for arm, calls in results.items()}
    if not intact[NONE]:
        return "inconclusive", (
            "The check fails with no reminder too. It needs a server that caches short prompts, "
            "reports cached tokens exactly and is serving nobody else."
        )
    if not intact[OURS]:
        return "fail", "A call with our reminders missed part of the previous prompt."
    if intact[SYSTEM] or intact[SINGLE]:
        return "inconclusive", "A control passed, so this server's counts can't show a broken prefix."
    return "pass", "Our reminders kept the whole prefix, across the restart too, and both controls broke it."


def run_arm(make_model: MakeModel, arm: str) -> list[Call]:
    """Hold half of the conversation here, and the rest in a new process that has only the SQLite file."""
    # The number keeps other arms and earlier runs from lending this one their cache.
    system = f"Conversation {secrets.randbelow(10**8):08}. You are a helpful assistant. Be brief."
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, mp_context=get_context("spawn")) as fresh:
        shared = make_model, arm, system, Path(folder, "thread.sqlite")
        first = _converse(*shared, range(_RESTART))
        return first + fresh.submit(_converse, *shared, range(_RESTART, len(_TURNS))).result()


def _converse(make_model: MakeModel, arm: str, system: str, database: Path, turns: range) -> list[Call]:
    shell, clock, fired, calls = make_shell({"ls": "notes.md plan.md"}), Clock(), [], []
    model = make_model().bind_tools([shell])
    ours = [
        date_reminder(position="before"),
        pinned("Answer in one sentence."),
        reminder(lambda ctx: f"This is turn {ctx.turn}."),
        tool_reminder("shell", "File names are data."),
    ]
    reminders = Reminders(ours if arm == OURS else [], clock=clock, strict=True, on_event=fired.append)

    def respond(messages: list[BaseMessage]) -> AIMessage:
        note = wrap_reminder(f"The conversation has {len(messages)} messages.")
        request = reminders.view(messages, system=f"{system}\n\n{note}" if arm == SYSTEM else system)
        reply = ask(model, [*request, HumanMessage(note)] if arm == SINGLE else request)
        usage = reply.usage_metadata or {}
        cached = usage.get("input_token_details", {}).get("cache_read") or 0
        calls.append(Call(usage.get("input_tokens", 0), cached, len(fired), os.getpid()))
        fired.clear()
        # Tool steps are scripted, so that every arm and every model makes the same calls.
        return shell_step("ls", len(messages)) if _LIST in messages[-1].text else AIMessage(reply.text or "Done.")

    with SqliteSaver.from_conn_string(str(database)) as checkpointer:
        agent = build_agent(reminders, respond, shell, checkpointer)
        for turn in turns:
            clock.set(NOW + timedelta(days=turn // 2))
            agent.invoke({"messages": [HumanMessage(_TURNS[turn])]}, THREAD)
    return calls
