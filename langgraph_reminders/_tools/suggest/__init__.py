"""Finding rules in logged runs: what each call knew, then the evidence, the rules and their file."""

from langgraph_reminders._tools.suggest.suggestion import Suggestion, suggest

__all__ = ["Suggestion", "suggest"]
