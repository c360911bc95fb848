"""Tools for seeing what reminders do."""

from langgraph_reminders._inspection.replay import Replay, replay
from langgraph_reminders._inspection.timeline import Timeline, timeline

__all__ = ["Replay", "Timeline", "replay", "timeline"]
