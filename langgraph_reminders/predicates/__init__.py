"""Conditions for `reminder(when=...)`. They compose with `&`, `|` and `~`, also with plain functions."""

from langgraph_reminders.predicates._calls import (
    any_tool_called,
    every_n_tool_calls,
    repeated_call,
    tool_call,
    tool_call_count,
    tool_called,
    tool_failed,
    tool_failed_streak,
    tool_idle,
)
from langgraph_reminders.predicates._changes import changes_path
from langgraph_reminders.predicates._commands import runs_command
from langgraph_reminders.predicates._content import classifies, content_includes, content_matches, content_pattern
from langgraph_reminders.predicates._judge import judge
from langgraph_reminders.predicates._logic import all_of, always, any_of, chance, not_, once, predicate
from langgraph_reminders.predicates._outcomes import input_matches, result_contains, tool_output, tool_requested
from langgraph_reminders.predicates._replies import (
    every_of_last_n,
    last_assistant_length,
    last_assistant_matches,
    within_last_n,
)
from langgraph_reminders.predicates._thread import (
    compacted,
    context_matches,
    forked,
    model_changed,
    state_changed,
    state_matches,
)
from langgraph_reminders.predicates._time import (
    day_changed,
    elapsed_exceeds,
    hour_changed,
    month_changed,
    resumed,
    season_changed,
    week_changed,
    year_changed,
)
from langgraph_reminders.predicates._turns import after_turn, every_n_steps, every_n_turns, first, first_n
from langgraph_reminders.predicates._usage import context_exceeds, usage_exceeds

__all__ = [
    "after_turn",
    "all_of",
    "always",
    "any_of",
    "any_tool_called",
    "chance",
    "changes_path",
    "classifies",
    "compacted",
    "content_includes",
    "content_matches",
    "content_pattern",
    "context_exceeds",
    "context_matches",
    "day_changed",
    "elapsed_exceeds",
    "every_n_steps",
    "every_n_tool_calls",
    "every_n_turns",
    "every_of_last_n",
    "first",
    "first_n",
    "forked",
    "hour_changed",
    "input_matches",
    "judge",
    "last_assistant_length",
    "last_assistant_matches",
    "model_changed",
    "month_changed",
    "not_",
    "once",
    "predicate",
    "repeated_call",
    "result_contains",
    "resumed",
    "runs_command",
    "season_changed",
    "state_changed",
    "state_matches",
    "tool_call",
    "tool_call_count",
    "tool_called",
    "tool_failed",
    "tool_failed_streak",
    "tool_idle",
    "tool_output",
    "tool_requested",
    "usage_exceeds",
    "week_changed",
    "within_last_n",
    "year_changed",
]
