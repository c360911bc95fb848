"""A graph node that is both sync and async."""

from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig

from langgraph_reminders._compat.langgraph import node_names
from langgraph_reminders._runtime.adapters.routing import has_bypass, node_of
from langgraph_reminders._runtime.adapters.runner import Runner, current_config, current_runtime
from langgraph_reminders._runtime.engine.holds import is_enforcing
from langgraph_reminders._runtime.engine.review import has_questions, review
from langgraph_reminders._runtime.engine.run import RunInputs
from langgraph_reminders._runtime.engine.setup import Setup
from langgraph_reminders._runtime.engine.step import Result, step
from langgraph_reminders._runtime.engine.targets import Phase
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.transcript.held import with_call_ids
from langgraph_reminders._runtime.transcript.record import as_message
from langgraph_reminders._runtime.words.fingerprint import fingerprint
from langgraph_reminders._support.steps import Steps, run_async, run_sync


class Node(Runnable[Any, dict[str, Any]]):
    """A `Runnable`, because a plain function would be either sync or async, and not both.

    Unlike `RunnableLambda` it opens no trace of its own: the graph already traces the node.
    """

    def __init__(self, name: str, runner: Runner, phase: Phase) -> None:
        self.name = name
        self._runner, self._phase = runner, phase

    def __repr__(self) -> str:
        return f"<node {self.name}>"

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> dict[str, Any]:
        return run_sync(self._steps(input, config, is_async=False))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> dict[str, Any]:
        return await run_async(self._steps(input, config, is_async=True))

    def __call__(self, state: Any, config: RunnableConfig | None = None) -> dict[str, Any]:
        """Run from inside a node of your own, and return the update."""
        return self.invoke(state, config)

    def _steps(self, state: Any, config: RunnableConfig | None, *, is_async: bool) -> Steps[dict[str, Any]]:
        runner = self._runner
        run = runner.read(state, config or current_config(), current_runtime(), is_async=is_async)
        if runner.setup.can_hold and run.channels:
            run.graph, run.has_bypass = fingerprint(*node_names(run.channels)), lambda: has_bypass(runner, run.config)
        return runner.update(run, before_model if self._phase == "before_model" else self._after_model)

    def _after_model(self, setup: Setup, run: RunInputs, ledger: Ledger) -> Steps[Result | None]:
        """`route` sends a batch with open questions here a second time, so that they are stored before the interrupt.

        A node runs again from its start on resume, and a rule that no longer asked would lose a person's "no".
        """
        result = None
        if not has_questions(run, ledger):
            result = yield from _check(setup, run, ledger)
            if not result or not has_questions(result.applied_to(run), ledger) or node_of(self, run.config):
                return result
        result = result or Result()
        result = result.then((yield from review(setup, result.applied_to(run), ledger)))
        # If a person has answered every call, `route` may go straight to the model.
        return result.then((yield from before_model(setup, result.applied_to(run), ledger)))


def before_model(setup: Setup, run: RunInputs, ledger: Ledger) -> Steps[Result | None]:
    return step(setup, run, ledger, "before_model")


def _check(setup: Setup, run: RunInputs, ledger: Ledger) -> Steps[Result | None]:
    """Enforced rules tell calls apart by their ids, and some providers give a whole batch one."""
    said = as_message(run.messages[-1]) if run.messages and is_enforcing(setup, ledger) else None
    if said is None or (distinct := with_call_ids(said, unique=True)) is said:
        return (yield from step(setup, run, ledger, "after_model"))
    renamed = Result(replaced=(len(run.messages) - 1, distinct))
    return renamed.then((yield from step(setup, renamed.applied_to(run), ledger, "after_model")))
