"""What tools have returned, kept by key, and the expressions that rules test it with."""

from langgraph_reminders._catalogue.rules.store import Records, records

__all__ = ["Records", "records"]
