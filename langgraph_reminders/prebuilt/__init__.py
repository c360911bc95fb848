"""Ready-made reminders.

Each takes the options of `reminder()`, `when=` for a further condition, and `text=` for your own wording.
"""

from langgraph_reminders.prebuilt._advisor import LLMReminderGenerator
from langgraph_reminders.prebuilt._budgets import budget_reminder, context_large, token_usage
from langgraph_reminders.prebuilt._coding import coding_reminders
from langgraph_reminders.prebuilt._edits import file_churn, prefer_edit, read_before_edit, verify_after_change
from langgraph_reminders.prebuilt._failures import failure_spiral, repeated_failure
from langgraph_reminders.prebuilt._goal import ReminderGenerator, build_compact_transcript, transcript_generator
from langgraph_reminders.prebuilt._inbox import anotify, inbox_reminder, notify
from langgraph_reminders.prebuilt._lifecycle import model_switched, post_compaction, session_resumed
from langgraph_reminders.prebuilt._loops import loop_reminder
from langgraph_reminders.prebuilt._modes import mode_reminder, plan_mode
from langgraph_reminders.prebuilt._periodic import periodic_reminder
from langgraph_reminders.prebuilt._policy import before_tool, policy_reminder
from langgraph_reminders.prebuilt._prior import requires_prior
from langgraph_reminders.prebuilt._reads import (
    file_empty,
    file_truncated,
    partial_reads,
    untrusted_content,
)
from langgraph_reminders.prebuilt._rule_files import rule_files
from langgraph_reminders.prebuilt._skills import skills_reminder
from langgraph_reminders.prebuilt._standing import pinned, recall_requests
from langgraph_reminders.prebuilt._task import todo_reminder
from langgraph_reminders.prebuilt._time import (
    date_reminder,
    locale_reminder,
    month_reminder,
    season_reminder,
    temporal_reminder,
    time_reminder,
    year_reminder,
)
from langgraph_reminders.prebuilt._tool_rule import tool_rule
from langgraph_reminders.prebuilt._tools import denied_reminder, tool_reminder
from langgraph_reminders.prebuilt._tracker import ReminderTracker
from langgraph_reminders.prebuilt._verify import verify_before_finish
from langgraph_reminders.prebuilt._versions import file_changed

__all__ = [
    "LLMReminderGenerator",
    "ReminderGenerator",
    "ReminderTracker",
    "anotify",
    "before_tool",
    "budget_reminder",
    "build_compact_transcript",
    "coding_reminders",
    "context_large",
    "date_reminder",
    "denied_reminder",
    "failure_spiral",
    "file_changed",
    "file_churn",
    "file_empty",
    "file_truncated",
    "inbox_reminder",
    "locale_reminder",
    "loop_reminder",
    "mode_reminder",
    "model_switched",
    "month_reminder",
    "notify",
    "partial_reads",
    "periodic_reminder",
    "pinned",
    "plan_mode",
    "policy_reminder",
    "post_compaction",
    "prefer_edit",
    "read_before_edit",
    "recall_requests",
    "repeated_failure",
    "requires_prior",
    "rule_files",
    "season_reminder",
    "session_resumed",
    "skills_reminder",
    "temporal_reminder",
    "time_reminder",
    "todo_reminder",
    "token_usage",
    "tool_reminder",
    "tool_rule",
    "transcript_generator",
    "untrusted_content",
    "verify_after_change",
    "verify_before_finish",
    "year_reminder",
]
