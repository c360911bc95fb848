"""The step as a dry run that gives a verdict on every reminder."""

from dataclasses import replace

from langchain_core.messages import AIMessage, HumanMessage

from langgraph_reminders._core.reminder import Reminder
from langgraph_reminders._core.steps import Steps
from langgraph_reminders._engine.evaluate import Evaluation
from langgraph_reminders._engine.events import Verdict
from langgraph_reminders._engine.moment import Inputs, Moment
from langgraph_reminders._engine.setup import Due, Setup
from langgraph_reminders._engine.step import due_before_call, may_finish


def explain(setup: Setup, inputs: Inputs, next_message: str | None) -> Steps[list[Verdict]]:
    """Judge the boundary that the messages end on. After an answer, judge the user's next message too."""
    verdicts: dict[Reminder, Verdict] = {}
    moment = Moment(setup, inputs)
    at_rest = moment.section["boundary"] in (None, "answer") and not moment.seen.waiting
    if at_rest and next_message is None and moment.history and may_finish(moment):
        verdicts |= yield from _judge(moment, [(setup.slots["finish"], None)])
    if at_rest or next_message is not None:
        moment = Moment(setup, replace(inputs, messages=[*inputs.messages, HumanMessage(next_message or "")]))
    if moment.section["boundary"] == "tools" and not moment.seen.batch:  # It was handled already.
        calls = ((index, one) for index, one in moment.history.backwards() if isinstance(one, AIMessage))
        moment.seen.batch = next((moment.history.batch(*call).outcomes for call in calls), [])
    verdicts |= yield from _judge(moment, [] if moment.seen.waiting else due_before_call(moment))

    elsewhere = Evaluation(moment, explaining=True)
    for one in setup.reminders:
        refusal = elsewhere.refusal(one, one.targets[0])
        elsewhere.judge(one, *(refusal or ("target", f"is only evaluated at {' and '.join(one.targets)}")))
    return list(((elsewhere.verdicts or {}) | verdicts).values())


def _judge(moment: Moment, due: list[Due]) -> Steps[dict[Reminder, Verdict]]:
    evaluation = Evaluation(moment, explaining=True)
    yield from evaluation.observe()
    yield from evaluation.evaluate(due)
    return evaluation.verdicts or {}
