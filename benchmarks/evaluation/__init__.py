"""What reminders do to a real model: its prompt cache and its answers. See docs/evaluation.md."""
