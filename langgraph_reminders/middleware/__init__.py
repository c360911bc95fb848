"""The adapter for `create_agent` and `deepagents`. It needs the `langchain` extra."""

try:
    import langchain.agents.middleware  # noqa: F401
except ImportError as error:
    raise ImportError(
        "ReminderMiddleware needs LangChain: install this package's `langchain` extra, or `pip install langchain`."
    ) from error

from langgraph_reminders.middleware._middleware import ReminderMiddleware
from langgraph_reminders.middleware._without import without_reminders

__all__ = ["ReminderMiddleware", "without_reminders"]
