"""Our own words around the reminders that object to an attempt."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, Literal

from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.context import Context
from langgraph_reminders._runtime.transcript.defuse import defuse
from langgraph_reminders._runtime.transcript.fold import Note
from langgraph_reminders._runtime.transcript.outcomes import RAN_KEY, REFUSED_KEY
from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._runtime.transcript.render import render
from langgraph_reminders._runtime.words.fragments import quote
from langgraph_reminders._runtime.words.outcome import ToolRequest
from langgraph_reminders._support.fingerprint import storable_text
from langgraph_reminders._support.names import tool_name

# A message in the user's role, straight after an answer, reads like the user's reply to it. And a subagent's last
# message is all that its parent gets, so a bare "Yes, verified" would replace the answer.
FINISH = (
    "This is an automated note. It is no reply from the user, and approves nothing. "
    "When you are done, give your whole final answer, since it replaces your last one."
)
ECHO = "The user can't see that answer, because it has tags in it. Write it again in plain words."
# Told that its call "was refused", a small model only talks, where it should look the record up.
LOOK_UP = "Please make that one call now, and no other."
LOOK_UPS = "Please make those look-ups now, and no other call."
NOT_YET = "That call can't run yet. Do what this asks first. If you can't, tell the user that it was not done, and why."
ASK = "If the call is still needed, make it again. It then goes to a person, who decides."

_SLOT = re.compile(r"\{(?:tool|call)\}")

Stance = Literal["finish", "advice", "look-up", "not yet", "ask", "final"]


def frame(boundary: Boundary, firings: Sequence[Sequence[Context]]) -> tuple[list[str], str]:
    """Return the words before each firing's text, and the words after them all.

    Where a rule knows that a call must not run, nothing urges the model to go ahead.
    """
    wording = boundary.setup.wording
    reply = boundary.last_said
    asked = list(chain.from_iterable(firings))
    stances = set(map(_stance, asked))
    made = reply.tool_calls if reply else []
    held = _calls(asked)
    others = [call for call in made if call["id"] not in {request.call_id for request in held}]
    openings = [""] * len(firings)

    if stances <= {"finish"}:
        return openings, FINISH if stances else ""
    if stances == {"advice"}:
        openings[0], closing = _framed(wording.hold, [tool_name(call["name"]) for call in made])
        return openings, closing
    if stances == {"look-up"}:
        openings[0], _ = _framed(wording.hold, [tool_name(call.name) for call in held])
        look_ups = sum(max(len(ctx.objection.waits_for) for ctx in firing if ctx.objection) for firing in firings)
        closings = [LOOK_UPS if look_ups > 1 else LOOK_UP]
    else:
        openings, closings = _frame_each(boundary, firings, Counter(call["name"] for call in made))
        closings += [words for stance, words in (("not yet", NOT_YET), ("ask", ASK)) if stance in stances]
    if others:
        again = "later" if stances == {"look-up"} else "again"
        listed = "; ".join(_in_full(call["name"], call["args"]) for call in others[:20])
        closings.append(f"The other calls did not run either, as you made them together. Make these {again}: {listed}.")
    return openings, defuse(storable_text(" ".join(closings)))


def _frame_each(
    boundary: Boundary, firings: Sequence[Sequence[Context]], made: Counter[str]
) -> tuple[list[str], list[str]]:
    """Open each hold with its own calls, so that only those which are to be given up are said to be refused."""
    wording = boundary.setup.wording
    openings: list[str] = []
    closing = ""
    refused = _calls(ctx for firing in firings for ctx in firing if _stance(ctx) == "final")
    for firing in firings:
        opening = ""
        if calls := _calls(ctx for ctx in firing if _stance(ctx) == "final"):
            opening, closing = _framed(wording.refusal, [tool_name(call.name) for call in calls], calls)
        elif calls := [call for call in _calls(firing) if call.call_id not in {one.call_id for one in refused}]:
            tools = [_in_full(call.name, call.input) if made[call.name] > 1 else tool_name(call.name) for call in calls]
            opening, _ = _framed(wording.hold, tools)
        openings.append(opening)
    return openings, [closing] if closing else []


def _stance(ctx: Context) -> Stance:
    objection = ctx.objection
    if ctx.tool_request is None:
        return "finish"
    if objection and objection.final:
        return "final"
    if objection and objection.waits_for:
        return "look-up"
    if ctx.reminder.enforce == "ask":
        return "ask"
    return "not yet" if objection else "advice"


def waited_for_look_up(asked: Sequence[Context]) -> str:
    """Return what the model is told after a look-up that ran without the call beside it."""
    listed = "; ".join(_in_full(call.name, call.input) for call in _calls(asked))
    return (
        f"This did not run, as it had to wait for that look-up: {listed}. If the result allows it, make that call now."
    )


def follow_ups(boundary: Boundary) -> list[Note]:
    """Tell the model of each call of the last batch that someone changed, or that was stopped as its tool started."""
    texts = []
    for outcome in [] if boundary.takes_only_results else boundary.news.batch:
        marks = outcome.message.additional_kwargs
        call = _in_full(outcome.name, outcome.input)
        if REFUSED_KEY in marks:
            texts.append(f"{call} was stopped as it was about to run.\n{outcome.reason}")
        elif read(marks.get(RAN_KEY), "by_person"):
            texts.append(f"A reviewer changed your call before it ran. What ran was {call}.")
    return [Note(render(text, "system_reminder_tag")) for text in texts]


def _calls(contexts: Iterable[Context]) -> list[ToolRequest]:
    return list({ctx.tool_request.call_id: ctx.tool_request for ctx in contexts if ctx.tool_request}.values())


def _framed(framing: str, tools: Iterable[str], calls: Sequence[ToolRequest] = ()) -> tuple[str, str]:
    slots = {
        "{tool}": ", ".join(dict.fromkeys(tools)),
        "{call}": ", ".join(_in_full(call.name, call.input) for call in calls),
    }
    opening, _, closing = (_SLOT.sub(lambda slot: slots[slot[0]], text) for text in framing.rpartition("{reminders}"))
    return defuse(storable_text(opening.strip())), defuse(storable_text(closing.strip()))


def _in_full(name: str, arguments: Mapping[str, Any]) -> str:
    return f"{tool_name(name)} with {quote(json.dumps(arguments, ensure_ascii=False, default=str), 300)}"
