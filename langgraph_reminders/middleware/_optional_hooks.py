"""The hooks that cost a graph step, which an agent gets only if its reminders need them."""

from functools import cache
from typing import TYPE_CHECKING, Any

from langchain.agents.middleware import AgentMiddleware, hook_config
from langgraph.runtime import Runtime

from langgraph_reminders._runtime.engine.setup import Setup
from langgraph_reminders._support.steps import run_async, run_sync

if TYPE_CHECKING:
    from langgraph_reminders.middleware._middleware import ReminderMiddleware

_Update = dict[str, Any] | None


# A jump from `after_model` would skip other middleware's hooks, and would cost a step at every call.
@hook_config(can_jump_to=["model"])
def after_agent(self: "ReminderMiddleware", state: Any, runtime: Runtime[Any]) -> _Update:
    return run_sync(self._after_answer(state, runtime, is_async=False))


@hook_config(can_jump_to=["model"])
async def aafter_agent(self: "ReminderMiddleware", state: Any, runtime: Runtime[Any]) -> _Update:
    return await run_async(self._after_answer(state, runtime, is_async=True))


# An interrupt in the model's node would call the model again on resume.
def after_model(self: "ReminderMiddleware", state: Any, runtime: Runtime[Any]) -> _Update:
    return run_sync(self._review(state, runtime, is_async=False))


async def aafter_model(self: "ReminderMiddleware", state: Any, runtime: Runtime[Any]) -> _Update:
    return await run_async(self._review(state, runtime, is_async=True))


def class_for(base: type, setup: Setup) -> type:
    """LangChain goes by the hooks that a middleware's class overrides, so return one that has what `setup` needs.

    A subclass's own hook stays, unless a reminder can't work without ours.
    """
    asks = any(reminder.enforce == "ask" for reminder in setup.roster.all)
    judges_answers = setup.can_hold or setup.roster.at["finish"] or any("usage" in r.needs for r in setup.roster.all)
    added: list[Any] = []
    for hooks, is_wanted, is_vital in (
        ((after_agent, aafter_agent), setup.sees_answers, judges_answers),
        ((after_model, aafter_model), asks or setup.has_sources, asks),
    ):
        names = [hook.__name__ for hook in hooks]
        is_taken = any(getattr(base, name) not in (getattr(AgentMiddleware, name), *hooks) for name in names)
        if is_taken and is_vital:
            raise TypeError(
                f"{base.__name__} can't override {names[0]}: its reminders need it. Use another middleware."
            )
        added += hooks if is_wanted and not is_taken else ()
    return _with_hooks(base, *added) if added else base


@cache
def _with_hooks(base: type, *hooks: Any) -> type:
    return type(base.__name__, (base,), {hook.__name__: hook for hook in hooks})
