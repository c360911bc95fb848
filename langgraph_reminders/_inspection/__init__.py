"""Tools for seeing what reminders do."""

from langgraph_reminders._inspection.many import replay_many
from langgraph_reminders._inspection.replay import Replay, replay
from langgraph_reminders._inspection.report import ReplayReport
from langgraph_reminders._inspection.timeline import Timeline, timeline

__all__ = ["Replay", "ReplayReport", "Timeline", "replay", "replay_many", "timeline"]
