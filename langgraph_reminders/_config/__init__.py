"""Reminders from TOML text, files and drop-in folders."""

from langgraph_reminders._config.data import parse_reminders
from langgraph_reminders._config.loading import load_reminders

__all__ = ["load_reminders", "parse_reminders"]
