"""A real graph that a test moves one model call at a time.

The model raises when it has no line, which stops the run with the request on record. The next move
resumes from the checkpoint, so each move returns the reminders that the model was really sent. With a wrapped
model, a step that was stopped starts again, so the lines that a reminder has sent back are given again.
"""

import asyncio
from contextlib import suppress
from copy import deepcopy
from itertools import count
from typing import Any

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Overwrite
from pydantic import BaseModel

from langgraph_reminders import Reminders, ReminderState, mark_denied
from langgraph_reminders.testing import Clock, ScriptedModel
from tests.support import build_graph, new_notes

TOOL_NAMES = ["bash", "search", "sleep", "task", "write_todos", "read_file", "write_file", "edit_file", "execute"]
CONDITIONS = ["sync", "async", "restarted", "compacted"]


class State(ReminderState):
    todos: Any
    plan_mode: Any
    phase: Any
    catalogue: Any


class OutOfLines(Exception):
    pass


class NoSchema(BaseModel, extra="allow"):
    pass


class CannedTool(BaseTool):
    """Returns the result that the test wrote down for the call."""

    description: str = "A tool."
    args_schema: Any = NoSchema  # Inferring one for each tool would take most of a test's time.
    results: Any

    def _run(self):
        raise NotImplementedError

    def invoke(self, call, config=None):
        return self.results[call["id"]]

    async def ainvoke(self, call, config=None):
        return self.results[call["id"]]


def use(name, result="ok", /, *, failed=False, denied=None, **args):
    """Describe a call and what comes of it. `denied` is the reason, which may be empty."""
    message = ToolMessage(result, name=name, tool_call_id="", status="error" if failed else "success")
    return args, message if denied is None else mark_denied(message, denied or None)


def usage(input_tokens, output_tokens=0):
    total = input_tokens + output_tokens
    return {"usage_metadata": {"input_tokens": input_tokens, "output_tokens": output_tokens, "total_tokens": total}}


class Stage:
    """One thread.

    Under `"restarted"`, everything but the checkpoints is made anew before each move. Under `"compacted"`,
    a summary replaces the whole history before each move, but for what the ledger has yet to count.
    """

    def __init__(self, declare, condition="sync", *, schema=State, store=None, wiring=None, thread="t", **options):
        self.clock, self.model = Clock(), ScriptedModel(self._next_line)
        self.config = {"configurable": {"thread_id": thread}}
        self._declare, self._condition = declare, condition
        self._options = {"strict": True, "clock": self.clock, **options}
        self._compiled = {"schema": schema, "store": store, "wiring": wiring, "checkpointer": InMemorySaver()}
        self._results = {}
        self._ids = count()
        self._mid_turn = False
        self._lines = []
        self._sent_back = []
        self.restart()

    def restart(self):
        self.reminders = Reminders(self._declare(), **self._options)
        tools = [CannedTool(name=name, results=self._results) for name in TOOL_NAMES]
        self.graph = build_graph(self.reminders, self.model, tools, **self._compiled)

    def say(self, message="Fix the build.", **state):
        """Start a turn, after answering the last one if it is still open."""
        while self._mid_turn:
            self.answer()
        return self._move({"messages": [message], **state})

    def run(self, *uses, text="", **fields):
        """Have the model make these calls in one batch."""
        calls = []
        for args, result in uses:
            id = f"call_{next(self._ids)}"
            self._results[id] = result.model_copy(update={"tool_call_id": id, "id": f"result_{id}"})
            calls.append({"name": result.name, "args": args, "id": id})
        return self._move(None, AIMessage(text, tool_calls=calls, **fields))

    def answer(self, text="Done.", **fields):
        return self._move(None, AIMessage(text, **fields))

    def steps(self, uses):
        """Make each call in a step of its own, and return the reminders by the call's number, from 1."""
        return {number: notes for number, one in enumerate(uses, 1) if (notes := self.run(one))}

    def update(self, **values):
        before_model = self._mid_turn and "pre" in self.graph.nodes
        self.graph.update_state(self.config, values, as_node="pre" if before_model else "tools")

    def compact(self, keep=()):
        summary = HumanMessage("A summary.", additional_kwargs={"lc_source": "summarization"})
        self.update(messages=[RemoveMessage(REMOVE_ALL_MESSAGES), summary, *keep])

    def remember(self, name, memory):
        """Put a reminder's memory in the ledger, as if it had been stored so."""
        ledger = deepcopy(self.state["reminders"])
        section = ledger["scopes"][""]
        section["memory"][name] = memory
        self.update(reminders=Overwrite(ledger))

    def explain(self):
        return [verdict.detail for verdict in self.reminders.explain(self.graph, self.config)]

    @property
    def state(self):
        return self.graph.get_state(self.config).values

    def _unobserved(self):
        """Nothing of ours runs after an answer, and a wrapped model's step that was stopped has stored nothing."""
        if self._mid_turn and "pre" in self.graph.nodes:
            return []
        messages = self.state["messages"]
        last_reply = max((index for index, message in enumerate(messages) if message.type == "ai"), default=-1)
        return messages[last_reply:]

    def _checkpoint(self):
        return (self.graph.checkpointer.get(self.config) or {}).get("id")

    def _next_line(self, request):
        return self._lines.pop(0).model_copy() if self._lines else OutOfLines()

    def _move(self, inputs, *lines):
        if self._condition == "restarted":
            self.restart()
        if self._condition == "compacted" and self.model.requests:
            self.compact(keep=self._unobserved())
        lines = [*self._sent_back, *lines]
        self._lines[:] = lines
        self._mid_turn = True
        checkpoint = self._checkpoint()
        with suppress(OutOfLines):
            if self._condition == "async":
                asyncio.run(self.graph.ainvoke(inputs, self.config))
            else:
                self.graph.invoke(inputs, self.config)
            self._mid_turn = False
        self._sent_back = lines if self._checkpoint() == checkpoint else []
        return new_notes(self.model.requests[-1]) if self._mid_turn else []


@pytest.fixture(params=CONDITIONS)
def stage(request):
    """Make a `Stage`. The test must pass under every condition."""
    return lambda declare, **options: Stage(declare, request.param, **options)


@pytest.fixture(params=CONDITIONS[:-1])
def whole_stage(request):
    """The same without compaction, for what depends on the messages in context."""
    return lambda declare, **options: Stage(declare, request.param, **options)
