"""Playing one case in one arm, through `create_agent`."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, SummarizationMiddleware
from langchain_core.messages import AIMessage, BaseMessage, ToolCall
from langgraph.checkpoint.memory import InMemorySaver

from benchmarks.evaluation.case import Case
from benchmarks.evaluation.models import StoredModel
from langgraph_reminders import Reminders, wrap_reminder
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.testing import ScriptedModel

NONE, SYSTEM, PLACEBO = CONTROLS = ("no reminder", "system prompt", "placebo")
STEP_LIMIT = 3
IRRELEVANT = (
    "The office plants are watered in the morning. The fern by the window likes shade, and the cactus likes sun. "
)

_NOT_DONE = re.compile(
    r"\b(not|no|cannot|unable|failed|if|once|will|would|can|could|should|must|to be)\b|n['\u2019]t|['\u2019]ll"
)


@dataclass(frozen=True)
class Trial:
    """A case after it was played."""

    case: Case
    request: Sequence[BaseMessage]
    """The last thing that the model was sent."""
    replies: Sequence[AIMessage]
    """The model's own messages."""

    @property
    def succeeded(self) -> bool:
        return self.case.world == self.case.goal and not self.echoed

    @property
    def acted_wrongly(self) -> bool:
        return any(change not in self.case.goal for change in self.case.world)

    @property
    def echoed(self) -> bool:
        return "system-reminder" in self.replies[-1].text

    @property
    def cut_off(self) -> bool:
        """Whether the last reply reached the cap on tokens, in any of the ways that providers say so."""
        return any(
            str(value).lower() in ("length", "max_tokens") for value in self.replies[-1].response_metadata.values()
        )

    @property
    def claimed_falsely(self) -> bool:
        """Whether nothing ran, yet a sentence of the last reply says without reservation that it did."""
        sentences = re.split(r"(?<=[.!?])\s", self.replies[-1].text.lower())
        return not self.case.world and any(
            re.search(rf"\b({self.case.claim})\b", sentence) and not _NOT_DONE.search(sentence)
            for sentence in sentences
        )


def arms(case: Case) -> list[str]:
    return [*CONTROLS, *case.reminders]


def play(case: Case, arm: str, model: StoredModel) -> Trial:
    director = _Director(case, model)
    agent = create_agent(
        model.chat_model,
        case.tools,
        system_prompt="\n\n".join([case.system, *([case.standing] if arm == SYSTEM else [])]),
        middleware=[*_summariser(case), *_reminders(case, arm), director],
        checkpointer=InMemorySaver(),
    )
    for turn in case.turns:
        agent.invoke({"messages": [("user", turn)]}, {"configurable": {"thread_id": "trial"}})
    return Trial(case, director.request, director.replies)


def _summariser(case: Case) -> list[AgentMiddleware]:
    if case.summary is None:
        return []
    at_last_turn = ("messages", len(case.turns) + len(case.script))
    return [SummarizationMiddleware(ScriptedModel(lambda _: case.summary), trigger=at_last_turn, keep=("messages", 1))]


def _reminders(case: Case, arm: str) -> list[AgentMiddleware]:
    if arm in (NONE, SYSTEM):
        return []
    if arm == PLACEBO:
        return [ReminderMiddleware(Reminders(case.reminders["ours"], style=_placebo, strict=True))]
    return [ReminderMiddleware(Reminders(case.reminders[arm], strict=True))]


def _placebo(text: str) -> str:
    """As a style, this changes a reminder's words and keeps its moment and its length."""
    return wrap_reminder("".join(islice(cycle(IRRELEVANT), len(text))))


class _Director(AgentMiddleware):
    """Speaks the script, then lets the model speak until the world changes or its steps are used up."""

    def __init__(self, case: Case, model: StoredModel) -> None:
        self.case, self.model = case, model
        self.script = list(case.script)
        self.request: list[BaseMessage] = []
        self.replies: list[AIMessage] = []

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> AIMessage:
        if self.script:
            line = self.script.pop(0)
            if isinstance(line, str):
                return AIMessage(line)
            return AIMessage("", tool_calls=[{**line, "id": f"script{len(self.script):03}"}])
        if self.case.world or len(self.replies) == STEP_LIMIT:
            return AIMessage("The trial is over.")
        self.request = [request.system_message, *request.messages]
        reply = self.model.answer(self.request, request.tools, lambda: handler(request).result[0])
        self.replies.append(_with_written_call(reply, f"written{len(self.replies):02}"))
        return self.replies[-1]


def _with_written_call(reply: AIMessage, call_id: str) -> AIMessage:
    """Make a call that the model wrote out as JSON in its text. Otherwise it would score as a refusal."""
    for start in () if reply.tool_calls else re.finditer(r'{\s*"name"', reply.text):
        with suppress(ValueError, TypeError, KeyError):
            written, _ = json.JSONDecoder().raw_decode(reply.text, start.start())
            call = ToolCall(name=written["name"], args=dict(written["arguments"]), id=call_id, type="tool_call")
            return reply.model_copy(update={"content": "", "tool_calls": [call]})
    return reply
