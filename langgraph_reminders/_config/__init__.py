"""Reminders from TOML files and drop-in folders."""

from langgraph_reminders._config.loading import load_reminders

__all__ = ["load_reminders"]
