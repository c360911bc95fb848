"""Compaction, a change of model, and a user's return."""

from datetime import timedelta
from typing import Unpack

from langgraph_reminders import Reminder
from langgraph_reminders._arguments import Duration, checked
from langgraph_reminders.prebuilt._build import EVERY_CALL, Options, build
from langgraph_reminders.predicates import compacted, model_changed, resumed


def post_compaction(**options: Unpack[Options]) -> Reminder:
    """After each compaction, warn that details are gone."""
    return build(
        "Earlier messages were summarised or removed. Look details up again, such as a file's contents, instead of "
        "relying on memory.",
        options,
        when=compacted(),
        name="post-compaction",
        target=EVERY_CALL,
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
