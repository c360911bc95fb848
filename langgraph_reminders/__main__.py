"""`python -m langgraph_reminders`, the same as the `langgraph-reminders` command."""

from langgraph_reminders._tools.cli import main

if __name__ == "__main__":
    main()
