"""Asking the reminders. `loop.py` takes one model call from top to bottom, and `last_check.py` one tool call."""
