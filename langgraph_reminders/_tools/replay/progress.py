"""A progress bar, and the count of the calls that a replay makes to a helper model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import ensure_config
from langchain_core.runnables.config import merge_configs, var_child_runnable_config

from langgraph_reminders._support.steps import setting
from langgraph_reminders._tools.replay.text import counted

OnProgress = Callable[[int, int | None], object]


@contextmanager
def progress(doing: str, unit: str, aside: Callable[[], str] = str) -> Iterator[OnProgress | None]:
    """Draw a bar, if someone is watching. `aside` gives the words at its end."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        yield None
        return
    columns = (doing, BarColumn(), MofNCompleteColumn(), unit, TimeRemainingColumn(), "{task.description}")
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total, description=aside())


class Watch(BaseCallbackHandler):
    """Counts the model calls that reminders make, whichever model each of them names."""

    run_inline = True

    def __init__(self) -> None:
        self.calls = 0
        self.on_progress: Callable[[int, Any], object] | None = None

    def on_llm_start(self, *args: Any, **kwargs: Any) -> None:
        self.calls += 1

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        self.calls += 1

    def __str__(self) -> str:
        return counted(self.calls, "model call")


@contextmanager
def watching(unit: str, on_progress: Callable[[int, Any], object] | None, *, is_slow: bool) -> Iterator[Watch]:
    """Count model calls. Slow work gets a bar, unless the caller follows its progress."""
    watch = Watch()
    bar = progress("Replaying", unit, watch.__str__) if is_slow and not on_progress else nullcontext(on_progress)
    config = merge_configs(ensure_config(), {"callbacks": [watch]})
    with bar as watch.on_progress, setting(var_child_runnable_config, config):
        yield watch
