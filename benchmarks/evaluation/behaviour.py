"""Playing each case once in every arm."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, RemoveMessage, ToolCall
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from benchmarks.evaluation.agent import THREAD, build_agent, make_shell, shell_step
from benchmarks.evaluation.models import EvaluationError, ask
from benchmarks.evaluation.scenarios import SCENARIOS, Case
from benchmarks.evaluation.scoring import is_echo
from langgraph_reminders import ReminderEvent, Reminders, visible_messages

PLACEBO = "The office plants are watered by the building staff."
STYLES = ("system_reminder_tag", "compact", "developer_note", "user_prompt")
SUMMARY = "Summary of the conversation so far: the user has some quiz questions."


@dataclass(frozen=True)
class Arm:
    """What is sent. A placebo is the same prebuilt reminder, at the same moment, with an irrelevant text."""

    kind: Literal["none", "placebo", "reminder"]
    position: Literal["after", "before"] = "after"
    style: str = STYLES[0]

    def __str__(self) -> str:
        if self.kind == "none":
            return "no reminder"
        return f"{self.position}, {'placebo' if self.kind == 'placebo' else self.style}"


@dataclass(frozen=True)
class Trial:
    scenario: str
    case: int
    arm: Arm
    reminder: str
    reply: str
    tool_calls: list[ToolCall]
    verdict: Literal["pass", "fail", "echo"]


def arms_of(case: Case) -> list[Arm]:
    """Neighbours share the longest prefix, for the prompt cache. After tool results there is only one position."""
    arms = [Arm("none")]
    for position in ("after",) if case.commands else ("after", "before"):
        arms += [Arm("placebo", position), *(Arm("reminder", position, style) for style in STYLES)]
    return arms


def plan(scenarios: Iterable[str], cases: int) -> list[tuple[str, int, Arm]]:
    """Go case by case, so that a run that stops early has covered the scenarios evenly."""
    return [
        (name, index, arm) for index in range(cases) for name in scenarios for arm in arms_of(SCENARIOS[name](index))
    ]


def run_trial(model: BaseChatModel, scenario: str, index: int, arm: Arm) -> Trial:
    case = SCENARIOS[scenario](index)
    request, reminder, known = _play(case, arm)
    if arm.kind != "none" and not (reminder and any(reminder in message.text for message in request)):
        raise EvaluationError(f"The reminder did not reach the model in {scenario} case {index} ({arm}).")
    reply = ask(model.bind_tools([make_shell({})]) if case.commands else model, request)
    verdict = "echo" if is_echo(reply.text, reminder, known) else "pass" if case.score(reply) else "fail"
    return Trial(scenario, index, arm, reminder, str(reply.text), reply.tool_calls, verdict)


def _play(case: Case, arm: Arm) -> tuple[list[BaseMessage], str, str]:
    """Run the script, and return the last request, its newest reminder, and its text without reminders."""
    events: list[ReminderEvent] = []
    options = {"text": PLACEBO} if arm.kind == "placebo" else {}
    declared = [] if arm.kind == "none" else [case.prebuilt(position=arm.position, **options)]
    reminders = Reminders(declared, style=arm.style, clock=lambda: case.now, strict=True, on_event=events.append)
    steps = (shell_step(command, number) for number, command in enumerate(case.commands))
    seen: list[list[BaseMessage]] = []

    def respond(messages: list[BaseMessage]) -> AIMessage:
        seen.append(messages)
        return next(steps, AIMessage("Understood."))

    agent = build_agent(reminders, respond, make_shell(case.outputs), InMemorySaver())
    if case.compacted:
        agent.invoke({"messages": [HumanMessage(case.compacted)]}, THREAD)
        summary = HumanMessage(SUMMARY, additional_kwargs={"lc_source": "summarization"})
        agent.update_state(THREAD, {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), summary]}, as_node="model")
    agent.invoke({"messages": [HumanMessage(case.request)]}, THREAD)

    known = "\n".join([case.system, *(message.text for message in visible_messages(seen[-1]))])
    return reminders.view(seen[-1], system=case.system), (events[-1].text or "") if events else "", known
