"""What to know about a recording before trusting its replay."""

from collections.abc import Iterator

from langgraph_reminders._inspection.readers.recording import Recording

_NO_TIMES = "The recording has no times, so all of it is replayed at the clock's time."
_NO_STATUSES = 'The tool results have no "status", so each counts as a success unless it is classified otherwise.'


def notes_on(recording: Recording, *, classified: bool) -> Iterator[str]:
    """Say what the recording lacks. `classified` is whether the reminders have a `classify_outcome`."""
    if not any(recording.times):
        yield _NO_TIMES
    if recording.statuses == {False}:
        yield _NO_STATUSES
