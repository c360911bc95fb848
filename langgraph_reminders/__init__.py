"""Hidden, well-timed system reminders for LangGraph agents.

The catalogue is in `predicates`, `prebuilt` and `matching`; LangChain's adapter is in `middleware`,
and helpers for your tests are in `testing`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from langgraph_reminders._catalogue.shell.effects import Effects
from langgraph_reminders._runtime.adapters.event_log import EventLog
from langgraph_reminders._runtime.adapters.reminders import Reminders
from langgraph_reminders._runtime.engine.events import ReminderEvent, Verdict
from langgraph_reminders._runtime.engine.shared_latches import aforget_latches, forget_latches
from langgraph_reminders._runtime.ledger.merge import ReminderState, merge_reminders
from langgraph_reminders._runtime.transcript.errors_in_text import errors_in_text
from langgraph_reminders._runtime.transcript.held import is_held
from langgraph_reminders._runtime.transcript.outcomes import mark_denied, outcome_of
from langgraph_reminders._runtime.transcript.record import is_synthetic_reminder
from langgraph_reminders._runtime.transcript.render import SYSTEM_PROMPT_NOTE, wrap_reminder
from langgraph_reminders._runtime.transcript.streams import visible_stream
from langgraph_reminders._runtime.transcript.strip import strip_reminders, visible_messages
from langgraph_reminders._runtime.transcript.synthesize import append_reminder, synthesize_reminder_message
from langgraph_reminders._runtime.words.classifier import Classifier, Match
from langgraph_reminders._runtime.words.context import ReminderContext
from langgraph_reminders._runtime.words.details import ContextDetails, Locale, Reply
from langgraph_reminders._runtime.words.fragments import fragment, hint, quote, workflow
from langgraph_reminders._runtime.words.keys import authenticated_user
from langgraph_reminders._runtime.words.outcome import Objection, ToolOutcome, ToolRequest
from langgraph_reminders._runtime.words.predicate import Predicate
from langgraph_reminders._runtime.words.reminder import Reminder, ReminderOptions, reminder, reminders_from
from langgraph_reminders._runtime.words.tables import ResultTable, Rows
from langgraph_reminders._runtime.words.tallies import ToolTallies
from langgraph_reminders._runtime.words.wording import Wording
from langgraph_reminders._support.fingerprint import fingerprint

# The tools load when first used, so that an application which only runs reminders never pays for them.
_TOOLS = {
    "effect": "_tools.effect",
    "EffectReport": "_tools.effect",
    "load_reminders": "_catalogue.config",
    "parse_reminders": "_catalogue.config",
    "records": "_catalogue.rules",
    "Records": "_catalogue.rules",
    "replay": "_tools.replay",
    "Replay": "_tools.replay",
    "replay_many": "_tools.replay",
    "ReplayReport": "_tools.replay",
    "suggest": "_tools.suggest",
    "Suggestion": "_tools.suggest",
    "timeline": "_tools.replay",
    "Timeline": "_tools.replay",
}

if TYPE_CHECKING:
    from langgraph_reminders._catalogue.config import load_reminders, parse_reminders
    from langgraph_reminders._catalogue.rules import Records, records
    from langgraph_reminders._tools.effect import EffectReport, effect
    from langgraph_reminders._tools.replay.many import replay_many
    from langgraph_reminders._tools.replay.replay import Replay, replay
    from langgraph_reminders._tools.replay.report import ReplayReport
    from langgraph_reminders._tools.replay.timeline import Timeline, timeline
    from langgraph_reminders._tools.suggest import Suggestion, suggest
else:

    def __getattr__(name):
        if name not in _TOOLS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_TOOLS[name]}"), name)


__all__ = [
    "SYSTEM_PROMPT_NOTE",
    "Classifier",
    "ContextDetails",
    "EffectReport",
    "Effects",
    "EventLog",
    "Locale",
    "Match",
    "Objection",
    "Predicate",
    "Records",
    "Reminder",
    "ReminderContext",
    "ReminderEvent",
    "ReminderOptions",
    "ReminderState",
    "Reminders",
    "Replay",
    "ReplayReport",
    "Reply",
    "ResultTable",
    "Rows",
    "Suggestion",
    "Timeline",
    "ToolOutcome",
    "ToolRequest",
    "ToolTallies",
    "Verdict",
    "Wording",
    "aforget_latches",
    "append_reminder",
    "authenticated_user",
    "effect",
    "errors_in_text",
    "fingerprint",
    "forget_latches",
    "fragment",
    "hint",
    "is_held",
    "is_synthetic_reminder",
    "load_reminders",
    "mark_denied",
    "merge_reminders",
    "outcome_of",
    "parse_reminders",
    "quote",
    "records",
    "reminder",
    "reminders_from",
    "replay",
    "replay_many",
    "strip_reminders",
    "suggest",
    "synthesize_reminder_message",
    "timeline",
    "visible_messages",
    "visible_stream",
    "workflow",
    "wrap_reminder",
]
