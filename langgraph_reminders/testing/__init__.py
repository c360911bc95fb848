"""Helpers for testing reminders with no key and no network."""

from langgraph_reminders.testing._clock import Clock
from langgraph_reminders.testing._fired import Run, fired, tool_exchange
from langgraph_reminders.testing._model import ScriptedModel, call

__all__ = [
    "Clock",
    "Run",
    "ScriptedModel",
    "call",
    "fired",
    "tool_exchange",
]
