"""The adapter for hand-built graphs: `Reminders` and its nodes."""
