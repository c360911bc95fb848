"""The tool tallies, for hosts that run their own loop."""

from collections.abc import Mapping
from typing import Any

from pydantic import PositiveInt

from langgraph_reminders import ToolTallies, wrap_reminder
from langgraph_reminders._support.arguments import Words, checked
from langgraph_reminders.prebuilt._build import tool_name
from langgraph_reminders.predicates._calls import Repeats


class ReminderTracker:
    """Counts tool use in one conversation, in memory. Graphs never need it: their ledger does this.

    Args:
        repeat_after: Warn from this many identical calls in a row.
        todo_tool: A tool to nudge towards when it goes unused, if there is one.
        idle_turns: How many turns it may go unused.
    """

    @checked
    def __init__(self, repeat_after: Repeats = 3, todo_tool: Words | None = None, idle_turns: PositiveInt = 5) -> None:
        self._repeat_after = repeat_after
        self._todo_tool = todo_tool
        self._idle_turns = idle_turns
        self.reset()

    def reset(self) -> None:
        """Forget everything."""
        self._tallies = ToolTallies()
        self._turn = 0
        self._unreported_call: str | None = None
        self._nudged_after: int | None = None

    @property
    def current_turn(self) -> int:
        """How often `advance_turn` has been called."""
        return self._turn

    @property
    def repeated_action_count(self) -> int:
        """How many times running the latest call was made, with the same input."""
        return self._tallies.repeats

    def advance_turn(self) -> None:
        """Count one round of your loop."""
        self._turn += 1

    def record_tool_use(self, name: str, input: Mapping[str, Any] | None = None) -> None:
        """Count a call."""
        # A round of a host's loop is what the tallies call a step.
        self._tallies.record(name, input or {}, "output-available", turn=1, step=self._turn)
        self._unreported_call = name

    def tool_last_used(self, name: str) -> int | None:
        """Return the turn in which a tool was last used, if it ever was."""
        return self._tallies[name].last_step if name in self._tallies else None

    def get_periodic_reminders(self) -> list[str]:
        """Return the reminders that are due, in their tags. Each comes again only on new evidence."""
        texts = []
        if self._unreported_call and self.repeated_action_count >= self._repeat_after:
            call = tool_name(self._unreported_call)
            self._unreported_call = None
            texts.append(f"You have made the same call to {call} {self.repeated_action_count} times. Try another way.")
        if self._todo_tool:
            last_used = self.tool_last_used(self._todo_tool) or 0
            if self._turn - last_used >= self._idle_turns and self._nudged_after != last_used:
                self._nudged_after = last_used
                texts.append(f"You haven't used {tool_name(self._todo_tool)} lately. Bring the list up to date.")
        return [wrap_reminder(text) for text in texts]
