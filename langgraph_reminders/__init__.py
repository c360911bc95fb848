"""Hidden, well-timed system reminders for LangGraph agents.

The catalogue is in `predicates`, `prebuilt` and `matching`; LangChain's adapter is in `middleware`,
and helpers for your tests are in `testing`.
"""

from langgraph_reminders._engine.events import ReminderEvent, Verdict
from langgraph_reminders._ledger.merge import ReminderState, merge_reminders
from langgraph_reminders._messages.outcomes import mark_denied, outcome_of
from langgraph_reminders._messages.record import is_synthetic_reminder
from langgraph_reminders._messages.render import SYSTEM_PROMPT_NOTE, wrap_reminder
from langgraph_reminders._messages.strip import strip_reminders, visible_messages, visible_stream
from langgraph_reminders._messages.synthesize import append_reminder, synthesize_reminder_message
from langgraph_reminders._nodes.reminders import Reminders
from langgraph_reminders._vocabulary.classifier import Classifier, Match
from langgraph_reminders._vocabulary.context import Locale, ReminderContext, Reply
from langgraph_reminders._vocabulary.fingerprint import fingerprint
from langgraph_reminders._vocabulary.fragments import fragment, hint, quote, workflow
from langgraph_reminders._vocabulary.outcome import ToolOutcome
from langgraph_reminders._vocabulary.predicate import Predicate
from langgraph_reminders._vocabulary.reminder import Reminder, ReminderOptions, reminder
from langgraph_reminders._vocabulary.tallies import ToolTallies

__all__ = [
    "SYSTEM_PROMPT_NOTE",
    "Classifier",
    "Locale",
    "Match",
    "Predicate",
    "Reminder",
    "ReminderContext",
    "ReminderEvent",
    "ReminderOptions",
    "ReminderState",
    "Reminders",
    "Reply",
    "ToolOutcome",
    "ToolTallies",
    "Verdict",
    "append_reminder",
    "fingerprint",
    "fragment",
    "hint",
    "is_synthetic_reminder",
    "mark_denied",
    "merge_reminders",
    "outcome_of",
    "quote",
    "reminder",
    "strip_reminders",
    "synthesize_reminder_message",
    "visible_messages",
    "visible_stream",
    "workflow",
    "wrap_reminder",
]
