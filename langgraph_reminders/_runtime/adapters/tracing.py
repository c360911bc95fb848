"""Showing events in LangSmith."""

from traceback import format_exception

from langsmith.run_helpers import get_current_run_tree, get_tracing_context

from langgraph_reminders._runtime.engine.events import ReminderEvent, logger


def trace(event: ReminderEvent) -> None:
    """Add a run under the current one, if that is traced. Being a run of its own, it can fail alone."""
    parent = get_current_run_tree()
    if parent is None or get_tracing_context()["enabled"] in (False, "local"):
        return
    kind = "held" if (event.kind, event.target) == ("fired", "tool-call") else event.kind
    try:
        run = parent.create_child(f"reminder {kind}: {event.name}", tags=["reminder", f"reminder:{kind}"])
        run.end(
            outputs=event.as_dict(),  # The text is here alone, where a client's `hide_outputs` reaches it.
            error=None if event.error is None else "".join(format_exception(event.error)),
            metadata={"reminder": event.name, "reminder_kind": kind},
        )
        run.post()
    except Exception:
        logger.exception("Reminder %r could not be traced. The run goes on.", event.name)
