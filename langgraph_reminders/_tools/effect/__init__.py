"""Working out from events whether reminders are followed, and whether they help."""

from langgraph_reminders._tools.effect.analysis import effect
from langgraph_reminders._tools.effect.report import EffectReport

__all__ = ["EffectReport", "effect"]
