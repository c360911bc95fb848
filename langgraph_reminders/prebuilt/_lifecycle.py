"""Compaction, a change of model, and a user's return."""

from datetime import timedelta
from typing import Unpack

from langgraph_reminders import Reminder, ReminderContext
from langgraph_reminders._support.arguments import Duration, checked
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, finding
from langgraph_reminders.predicates import compacted, model_changed, resumed


def post_compaction(**options: Unpack[Options]) -> Reminder:
    """In the first request after each compaction, warn that details are gone."""

    # A cut inside the model's node is met there, before any boundary has seen it. `early` is the call that was told so.
    # It stays until a boundary does see a cut, so that a trimmer which cuts every request brings only one warning.
    def watch(ctx: ReminderContext) -> None:
        if ctx.compacted and ctx.memory.get("seen") != ctx.total_steps:
            is_told = ctx.memory.pop("early", None) == ctx.total_steps - 1
            ctx.memory.update(seen=ctx.total_steps, is_told=is_told)

    def find(ctx: ReminderContext) -> Facts:
        if ctx.memory.get("seen") == ctx.total_steps:
            return None if ctx.memory["is_told"] else {}
        return {} if ctx.memory.setdefault("early", ctx.total_steps) == ctx.total_steps else None

    return build(
        "Earlier messages were summarised or removed. Look details up again, such as a file's contents, instead of "
        "relying on memory.",
        options,
        when=compacted(),
        found=finding("the model has not been told of this cut", find),
        observe=watch,
        name="post-compaction",
        target=EVERY_CALL,
        needs=["context"],
    )


def model_switched(**options: Unpack[Options]) -> Reminder:
    """Say that another model has taken over, at the boundary after its first message."""
    return build(
        "The model changed during this conversation. Check the earlier work instead of assuming how it was done.",
        options,
        when=model_changed(),
        name="model-switched",
        target=EVERY_CALL,
    )


@checked
def session_resumed(idle: Duration = timedelta(hours=1), **options: Unpack[Options]) -> Reminder:
    """When the user returns after `idle`, warn that the world may have moved on."""
    return build(
        "The user is back after a break. Files and other state may have changed, so check before you rely on them.",
        options,
        when=resumed(idle),
        name="session-resumed",
    )
