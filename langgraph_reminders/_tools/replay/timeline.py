"""A thread as the user saw it, beside the same thread as the model did."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel

from langgraph_reminders._runtime.ledger.merge import Contents
from langgraph_reminders._runtime.ledger.schema import Section
from langgraph_reminders._tools.logs.loading import load
from langgraph_reminders._tools.logs.recording import Recording
from langgraph_reminders._tools.replay import page
from langgraph_reminders._tools.replay.notes import reading_notes
from langgraph_reminders._tools.replay.replay import Replay
from langgraph_reminders._tools.replay.rows import Row, rows_of, totals_of
from langgraph_reminders._tools.replay.shown import Saved
from langgraph_reminders._tools.replay.totals import Total, summary

if TYPE_CHECKING:
    from rich.console import RenderableType


@dataclass(frozen=True, repr=False)
class Timeline(Saved):
    """The two views of a thread. Jupyter displays it, and so do `print` and, in colour, `show`."""

    rows: list[Row]
    """A row for each message that the model was sent or wrote."""
    totals: dict[str, Total]
    """`fired` and `tokens` by reminder name."""
    notes: list[str]
    """What the recording lacks, and a replay's other notes."""

    _title = "Reminder timeline"

    def show(self) -> None:
        """Print to the terminal, in colour."""
        from rich.console import Console

        Console().print(self)

    def _summary(self) -> str:
        return summary(sum(bool(row.speaker) for row in self.rows), self.totals.values())

    def _body(self) -> str:
        return page.conversation(self.rows) + page.totals(self.totals.values(), self.notes)

    def __rich__(self) -> "RenderableType":
        from langgraph_reminders._tools.replay import terminal

        return terminal.timeline(self.rows, self.totals.values(), self.notes)


def timeline(thread: Any, config: RunnableConfig | None = None, *, messages_key: str = "messages") -> Timeline:
    """Lay out the user's view beside the model's, with reminders marked by target, and totals.

    Given a graph or a replay, it also shows which firings were followed.

    Args:
        thread: A compiled graph, a `Replay`, or stored messages in any form that `replay` reads: a list, a state,
            a snapshot, a server's thread state or a path.
        config: For a graph, the config that names the thread.
        messages_key: The state key of the messages.

    Raises:
        ValueError: For a broken recording, naming the file, the line or message, and the cause.
    """
    if isinstance(thread, Replay):
        recording = Recording(thread.messages, [None] * len(thread.messages))
        rows = rows_of(recording, thread._is_user_turn, thread._classify, thread._verdicts)
        return Timeline(rows, thread.totals, thread.notes)
    checkpoint = None
    if isinstance(thread, Pregel):
        snapshot = thread.get_state(config or {})
        # A snapshot lacks the ledger that `wire` adds.
        checkpoint = thread.checkpointer.get(snapshot.config)  # type: ignore[union-attr]
        thread = snapshot
    recording = load(thread, messages_key)
    rows = rows_of(recording, verdicts=_verdicts_in(checkpoint["channel_values"] if checkpoint else recording.state))
    return Timeline(rows, totals_of(rows), list(reading_notes(recording)))


def _verdicts_in(state: Mapping[str, Any]) -> dict[tuple[str, str], str]:
    stored = (section for ledger in map(Contents.read, state.values()) for section in ledger.sections.values())
    sections = filter(None, map(Section.read, stored))
    return {place: verdict for section in sections for place, verdict in section.verdicts.by_delivery().items()}
