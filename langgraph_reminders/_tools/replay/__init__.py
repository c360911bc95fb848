"""Tools for seeing what reminders do."""

from langgraph_reminders._tools.replay.many import replay_many
from langgraph_reminders._tools.replay.replay import Replay, replay
from langgraph_reminders._tools.replay.report import ReplayReport
from langgraph_reminders._tools.replay.timeline import Timeline, timeline

__all__ = ["Replay", "ReplayReport", "Timeline", "replay", "replay_many", "timeline"]
