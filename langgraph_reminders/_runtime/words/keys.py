"""Keys that say whom a run is for, so that a latch or a rollout can span that user's threads."""

from typing import Any
from uuid import UUID

from langgraph_reminders._runtime.words.context import ReminderContext
from langgraph_reminders._support.arguments import KeySource, source
from langgraph_reminders._support.steps import Steps, settled


def _is_whole(key: object) -> bool:
    if isinstance(key, tuple):
        return bool(key) and all(map(_is_whole, key))
    return key is not None and bool(str(key).strip())


def _not_a_key(key: object, argument: str) -> str:
    wanted = "a string, a number, a UUID or a tuple, with no part missing"
    return f"The key that {argument}= gives must be {wanted}, not {source(key):.80}."


def read_key(ctx: ReminderContext, source: KeySource, argument: str) -> Steps[str]:
    """Return the key in a field of the run's context, or from a sync or async function, as text."""
    key = ctx.context_value(source) if isinstance(source, str) else (yield from settled(source(ctx)))
    if isinstance(key, bool) or not isinstance(key, (str, int, UUID, tuple)):
        raise TypeError(_not_a_key(key, argument))
    if not _is_whole(key):  # A part that is missing would give one key to everybody who lacks it.
        raise ValueError(_not_a_key(key, argument))
    return str(key)


def authenticated_user(ctx: ReminderContext, field: str = "identity") -> Any:
    """Return the identity of the user whom LangGraph Server authenticated. No value that a client sends can change it.

    Pass it as `per=` or `rollout_by=`, or call it in a source.

    Args:
        ctx: The reminder's context.
        field: Another field that your `@auth.authenticate` handler returns, such as `"tenant"`.

    Raises:
        ValueError: Nobody is authenticated, or the user lacks the field.
    """
    server = ctx.runtime.server_info if ctx.runtime else None
    # `explain` and `testing.Run` have no server, so they go by the key from which LangGraph fills `server_info`.
    user = server.user if server else ctx.config.get("configurable", {}).get("langgraph_auth_user")
    if not (getattr(user, "identity", None) and getattr(user, "is_authenticated", True)):
        raise ValueError('This run has no authenticated user. Name an `Auth` under "auth" in langgraph.json.')
    if not _is_whole(value := getattr(user, field, None)):
        raise ValueError(f"The authenticated user has no {field!r}. Return it from your @auth.authenticate handler.")
    return value
