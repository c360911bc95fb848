"""The adapter for `create_agent` and `deepagents`. It needs the `langchain` extra."""

from importlib.metadata import version

from packaging.version import Version

_LOWEST = "1.7.1"

try:
    import langchain.agents.middleware  # noqa: F401
except ImportError as error:
    raise ImportError(
        "ReminderMiddleware needs LangChain: install this package's `langchain` extra, or `pip install langchain`."
    ) from error
if Version(version("langchain")) < Version(_LOWEST):
    raise ImportError(
        f"ReminderMiddleware needs LangChain {_LOWEST} or later, and this is {version('langchain')}. "
        f"Run `pip install 'langchain>={_LOWEST}'`."
    )

from langgraph_reminders.middleware._middleware import ReminderMiddleware  # noqa: E402

__all__ = ["ReminderMiddleware"]
