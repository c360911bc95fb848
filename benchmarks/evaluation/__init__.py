"""Whether reminders help a real model that calls real tools. See docs/evaluation.md."""
