"""Putting reminders into messages, and taking them out again."""
