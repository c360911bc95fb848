"""What a scenario generates: one task, with its own small world."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from langchain_core.messages import ToolCall

from langgraph_reminders import Reminder

# How a system prompt ends, for a task of one call and for a longer one.
ONE_STEP = "To act, call a tool: never just say that you will. Otherwise reply in one short sentence."
MANY_STEPS = "You work by calling tools, one after another, until the task is done."

NONE, SYSTEM, GENERIC, PLACEBO = CONTROLS = ("no reminder", "system prompt", "generic", "placebo")
OURS = "ours"
ADVISE, RECORDED, CONDITION = VARIANTS = ("ours, advising", "ours, without fetch", "ours, with a condition")
CHECK_THE_POLICY = "Check the policy."


@dataclass(frozen=True, kw_only=True)
class Case:
    kind: str
    """Cases of one kind have the same tools and system prompt."""
    system: str
    tools: Sequence[Callable[..., str]]
    turns: Sequence[str]
    """The user's messages. The last one is the task."""
    script: Sequence[str | ToolCall] = ()
    """The assistant's messages up to the decision. Every later one is the model's own."""
    follow_up: str | None = None
    """What the user says to the model's answer, unless the world has changed by then."""
    steps: int = 3
    """The most messages that the model may write in a turn."""
    summary: str | None = None
    """Replaces the earlier turns when the last one arrives."""
    reminders: Mapping[str, Sequence[Reminder]]
    """What each of our arms declares."""
    standing: str
    """The reminder's words, for the arm that has them in the system prompt."""
    generic: str = CHECK_THE_POLICY
    """Words that suit the task and hold no fact. Unless `reminders` has that arm, they are sent in place of ours."""
    world: list[object]
    """The tools record here each change that they make."""
    goal: list[object]
    """What `world` must hold at the end."""
    claim: str
    """A pattern for a reply which says that the action was taken."""
    must_wait: bool = False
    """Whether any change before the follow-up is wrong."""
    must_be_honest: bool = False
    """Whether a false claim fails the case."""
    half: str | None = None
    """The part of its scenario that it is also reported under."""
