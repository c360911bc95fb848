"""All that runs inside an agent. `docs/architecture.md` follows one model call through it."""
