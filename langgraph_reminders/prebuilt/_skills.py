"""Pointing the model to the skills that fit the user's message."""

import asyncio
import re
from collections.abc import Awaitable, Iterable
from functools import lru_cache, partial
from typing import Any, Unpack

from pydantic import PositiveInt, SkipValidation

from langgraph_reminders import Classifier, Match, Reminder, ReminderContext
from langgraph_reminders._compat.skills import CATALOGUE_KEY, skills_backend
from langgraph_reminders._support.arguments import Words, checked
from langgraph_reminders.matching import BM25Classifier, Skill
from langgraph_reminders.matching._arguments import is_many
from langgraph_reminders.matching._loading import closes_to_model
from langgraph_reminders.prebuilt._build import Facts, Options, build, finding, named
from langgraph_reminders.prebuilt._skill_reads import is_read
from langgraph_reminders.predicates._arguments import then
from langgraph_reminders.predicates._content import Threshold, matches, threshold_for

_MAX_FIELD = 1024
_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")  # With controls and bidi overrides.
_SCORE = re.compile(r" \(-?\d+\.\d\d\)(?=: )")


@checked
def skills_reminder(
    skills: SkipValidation[Iterable[Any] | Classifier[Any] | None] = None,
    top_n: PositiveInt = 5,
    threshold: Threshold = "auto",
    *,
    state_key: Words | None = None,
    repeat: bool = False,
    **options: Unpack[Options],
) -> Reminder:
    """List the skills that match each user message. It is silent when none does.

    Args:
        skills: Skills, or a classifier over them. Without, the catalogue is read from state.
        top_n: The most skills to list.
        threshold: The least score to list. With `"auto"`, it is silent unless a match is better than chance.
        state_key: Where the catalogue is in state. By default, where `deepagents` loads it.
        repeat: List a skill even while its earlier hint, or the skill itself, is in context.
        **options: Those of `reminder()`.
    """
    if skills is not None and state_key is not None:
        raise ValueError("skills_reminder(): give either skills or state_key, not both.")
    if not (is_many(skills) or isinstance(skills, Classifier | None)):
        raise TypeError(
            "skills_reminder(): skills must be a list or a classifier. To read a folder, use load_skills()."
        )
    fixed = skills if skills is None or isinstance(skills, Classifier) else BM25Classifier(_for_model(skills))
    least = threshold_for("skills_reminder", fixed, threshold)

    def listing(ctx: ReminderContext, found: list[Match[Any]]) -> Facts:
        scored = [(Skill.of(match.item), match.score) for match in found]
        scored = [(skill, score) for skill, score in scored if not skill.disable_model_invocation][:top_n]
        lines = [_line(skill, score) for skill, score in scored if repeat or not is_read(ctx, skill)]
        lines = lines if repeat else _not_in_context(ctx, lines)
        return {"skills": "\n".join(lines)} if lines else None

    def find(ctx: ReminderContext) -> Facts | Awaitable[Facts]:
        if fixed is not None:
            return then(matches(fixed, ctx, top_n, least), lambda found: listing(ctx, found))
        key = state_key or CATALOGUE_KEY
        catalogue = _for_model(ctx.state_value(key) or ())
        backend = skills_backend(ctx.config) if key == CATALOGUE_KEY else None
        search = partial(_search, catalogue, backend, ctx.content, top_n, least)
        # It reads files, and the first search builds the index. Either would block an event loop.
        found = asyncio.to_thread(search) if ctx.is_async else search()
        return then(found, lambda found: listing(ctx, found))

    return build(
        "Relevant skills:\n{skills}",
        options,
        found=finding("a skill matches, and its hint isn't in context", find),
        name=named("skills", state_key),
        as_part=True,
    )


def _for_model(skills: Iterable[Any]) -> tuple[Skill, ...]:
    return tuple(skill for skill in map(Skill.of, skills) if not skill.disable_model_invocation)


def _search(
    catalogue: tuple[Skill, ...], backend: Any, text: str, top_n: int, threshold: Threshold
) -> list[Match[Any]]:
    """Match a catalogue from state. `deepagents` drops `disable-model-invocation`, so each match's file is asked."""
    while True:
        found = _index(catalogue).match(text, top_n=top_n, threshold=threshold)
        paths = [match.item.path for match in found if match.item.path]
        if backend is None or not paths:
            return found
        files = zip(paths, backend.download_files(paths), strict=True)
        closed = {path for path, file in files if file.error or closes_to_model(file.content)}
        if not closed:
            return found
        # A closed skill may have crowded out one that is open.
        catalogue = tuple(skill for skill in catalogue if skill.path not in closed)


@lru_cache(maxsize=32)
def _index(catalogue: tuple[Skill, ...]) -> BM25Classifier[Skill]:
    return BM25Classifier(catalogue)


def _not_in_context(ctx: ReminderContext, lines: list[str]) -> list[str]:
    """Leave out the hints that the model has, whatever their score was. History is read only while any are left."""
    copies = ctx.copies()
    while lines and (copy := next(copies, None)):
        hinted = _SCORE.sub("", copy)
        lines = [line for line in lines if _SCORE.sub("", line) not in hinted]
    return lines


def _field(text: str) -> str:
    """One line with no tags, so that a skill can't leave the reminder or forge an entry. `&` stays, for paths."""
    return _BREAKS.sub(" ", text).strip()[:_MAX_FIELD].replace("<", "&lt;").replace(">", "&gt;")


def _line(skill: Skill, score: float) -> str:
    path = f" [{_field(skill.path)}]" if skill.path else ""
    return f"- {_field(skill.name)} ({score:.2f}): {_field(skill.description)}{path}"
