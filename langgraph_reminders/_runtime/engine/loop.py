"""One step, from top to bottom: remind the model, and ask it until no reminder objects."""

from dataclasses import dataclass
from typing import Protocol

from langchain_core.messages import AIMessage, BaseMessage

from langgraph_reminders._runtime.engine import shared_latches
from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.judge import Attempt, Judge, Secrecy
from langgraph_reminders._runtime.engine.remind import prepare, remind
from langgraph_reminders._runtime.transcript.aside import carrying, for_display, is_reply
from langgraph_reminders._runtime.transcript.held import has_calls
from langgraph_reminders._runtime.transcript.tokens import size_of
from langgraph_reminders._support.steps import Steps

_NEARLY_FULL = 0.9


class Model(Protocol):
    """The model, and the people who may be watching it write."""

    def ask(self, transcript: list[BaseMessage], secrecy: Secrecy) -> Steps[Attempt]:
        """Call the model, and keep from people whatever `secrecy` says may not stand."""

    def take_back(self, words: AIMessage, stays: bool) -> Steps[bool]:
        """Drop what was kept back of the last attempt, and return whether people have its words.

        They are shown the rest of those if they have begun to read them, or if the answer `stays`.
        """

    def release(self, reply: AIMessage) -> Steps[None]:
        """Show people the rest of the reply that stands."""


@dataclass
class Step:
    """What to store, in one write with the ledger.

    Attributes:
        seen: The words that people saw of attempts which did not stand. They go before the reply, for display only.
        reply: The model's reply, carrying its aside.
        passed: A digest of each of its calls that no enforced rule objects to.
    """

    seen: list[AIMessage]
    reply: AIMessage
    passed: list[str]


def take_step(boundary: Boundary, model: Model) -> Steps[Step]:
    """Run the loop. It makes at most `MAX_ATTEMPTS` model calls."""
    context = boundary.context
    last_message = boundary.history.place(len(boundary.history) - 1)
    _make_room(boundary)
    yield from prepare(boundary)
    context.added += yield from remind(boundary)

    judge = Judge(boundary)
    seen: list[AIMessage] = []
    while True:
        attempt = yield from model.ask([*context.transcript, *context.added], judge.secrecy())
        ruling = yield from judge.rule_on(attempt)
        if ruling.sent_back:
            context.added += ruling.sent_back
            words = for_display(ruling.sent_back[0])
            if (yield from model.take_back(words, ruling.leaves_answer)):
                seen.append(words)
        if ruling.reply:
            break
    yield from model.release(ruling.reply)

    if attempt.is_stored:
        boundary.ledger.allow_undo(last_message)
        boundary.ledger.section.cursor.awaited = "calls" if has_calls(ruling.reply) else "answer"
    yield from shared_latches.take(boundary)
    return Step(seen, carrying(ruling.reply, context.added, boundary.ledger.scope), ruling.passed)


def _make_room(boundary: Boundary) -> None:
    """Leave out the asides so far, if they would overflow the window.

    A summariser that only estimates tokens can't see them, so it would come too late. The standing texts return.
    """
    context = boundary.context
    section = boundary.ledger.section
    window = boundary.window
    if not window or section.counts.context_tokens < _NEARLY_FULL * window:
        return
    with_asides = sum(map(size_of, context.transcript))
    if with_asides >= _NEARLY_FULL * window > sum(map(size_of, context.request)):
        last_reply = next(filter(is_reply, reversed(context.request)), None)
        section.cursor.shed = str(last_reply.id) if last_reply else ""
        context.shed_asides(section.cursor.shed)
