"""Reminders from TOML text, files and drop-in folders."""

from langgraph_reminders._catalogue.config.data import parse_reminders
from langgraph_reminders._catalogue.config.loading import load_reminders

__all__ = ["load_reminders", "parse_reminders"]
