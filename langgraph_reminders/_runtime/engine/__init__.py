"""The pure step from (messages, ledger, now) to a state update."""
