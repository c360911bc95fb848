"""Compaction, a change of model, and a user's return."""

from datetime import timedelta
from typing import Unpack

from langgraph_reminders import Reminder, ReminderContext, fingerprint
from langgraph_reminders._compat.deepagents import is_summary
from langgraph_reminders._support.arguments import Duration, checked
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, finding
from langgraph_reminders.predicates import compacted, model_changed, resumed


def post_compaction(**options: Unpack[Options]) -> Reminder:
    """In the first request after each compaction, warn that details are gone."""

    def find(ctx: ReminderContext) -> Facts:
        # A trimmer cuts a little more from each request, and one warning in context does for those. A summary is news.
        summary = fingerprint([message.text for message in ctx.messages_in_context[:2] if is_summary(message)])
        if ctx.in_context and ctx.memory.get("summary", summary) == summary:
            return None
        ctx.memory["summary"] = summary
        return {}

    return build(
        "Earlier messages were summarised or removed. Look details up again, such as a file's contents, instead of "
        "relying on memory.",
        options,
        when=compacted(),
        found=finding("the model has not been told of this cut", find),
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
