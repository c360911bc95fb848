"""The checkpointed state: its schema, its reducer, and how new messages update it."""
