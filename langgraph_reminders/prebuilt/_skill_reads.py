"""Telling whether the model has a skill's instructions in front of it."""

import posixpath
import re

from langchain_core.messages import ToolMessage

from langgraph_reminders import ReminderContext, ToolOutcome
from langgraph_reminders._compat.deepagents import PINNED_SKILLS_KEY, pinned_skill
from langgraph_reminders.matching import Skill

_READING_VERBS = {"activate", "get", "load", "open", "read", "use", "view"}
_WORD = re.compile("[A-Z]?[a-z]+")


def is_read(ctx: ReminderContext, skill: Skill) -> bool:
    """Return whether a tool result or a pinned message that holds the skill is still in context."""
    if skill.name in (ctx.state_value(PINNED_SKILLS_KEY) or ()):  # deepagents pins these before the coming call.
        return True
    visible = ctx.messages_in_context
    if skill.name in map(pinned_skill, visible):
        return True
    calls = {message.tool_call_id for message in visible if isinstance(message, ToolMessage)}
    outcomes = (outcome for outcome in ctx.outcomes() if outcome.message.tool_call_id in calls)
    return any(outcome.succeeded and _reads(outcome, skill) for outcome in outcomes)


def _reads(outcome: ToolOutcome, skill: Skill) -> bool:
    words = {word.lower() for word in _WORD.findall(outcome.name)}
    is_reader = words == {"skill"} or not words.isdisjoint(_READING_VERBS)
    arguments = [value for value in outcome.input.values() if isinstance(value, str)]
    if is_reader and "skill" in words and skill.name in arguments:
        return True
    if not skill.path or not any(_mentions(argument, skill.path) for argument in arguments):
        return False
    # A shell may as well have listed or changed the file. Its output shows whether it printed it.
    return is_reader or bool(re.search(rf"\bname: *[\"']?{re.escape(skill.name)}(?![\w-])", outcome.text))


def _mentions(argument: str, path: str) -> bool:
    """The agent's file system may have its root elsewhere than the catalogue's, so only the end must agree."""
    tail = posixpath.normpath(path.replace("\\", "/")).lstrip("./")
    return bool(re.search(rf"(?<![\w-]){re.escape(tail)}(?![\w.-])", argument.replace("\\", "/")))
