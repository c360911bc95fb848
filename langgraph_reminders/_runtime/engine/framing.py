"""Our own words around the holds of a batch."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.context import Context
from langgraph_reminders._runtime.transcript.defuse import defuse
from langgraph_reminders._runtime.words.fingerprint import storable_text
from langgraph_reminders._runtime.words.fragments import quote
from langgraph_reminders._runtime.words.outcome import ToolRequest
from langgraph_reminders._support.names import tool_name

HELD_RESULT = "NOT RUN. Nothing was changed."
# Told to "call it again, or say why not", a small model only talks, and drops right calls. See docs/evaluation.md.
HOLD_FRAMING = (
    "Before you call {tool}, read this.\n{reminders}\n"
    "Please carry out the user's request with the {tool} tool now, "
    "unless this forbids it or asks for another step first."
)
REFUSAL_FRAMING = (
    "{call} was refused, and nothing has changed.\n{reminders}\n"
    "Don't make a refused call again. Tell the user that it was not done, and why."
)
# Told that its call "was refused", a small model only talks. It also tends to repeat the held call beside the look-up.
LOOK_UP_CLOSING = "Please make that one call now, and no other."
LOOK_UPS_CLOSING = "Please make those look-ups now, and no other call."
LOOK_UP_OPENING = "None of those calls ran, because you made them together. Make one call at a time."
REFUSAL_ANSWER = "I'm sorry, I can't do that. A rule of this service doesn't allow it, so it was not done."
_SLOT = re.compile(r"\{(?:tool|call)\}")


def frame(boundary: Boundary, firings: Sequence[Sequence[Context]]) -> tuple[dict[int, str], str]:
    """Return the words before some of a message's firings, by their place, and the words after them all.

    Where a rule knows that a call must not run, nothing urges the model to go ahead.
    """
    framing, held, asked = boundary.setup.hold_framing, boundary.held, list(chain.from_iterable(firings))
    verdicts = {ctx.verdict for ctx in asked if ctx.tool_request}
    if verdicts == {None}:
        opening, closing = _framed(framing, [tool_name(result.name or "") for result in held])
        return {0: opening}, closing
    if verdicts == {"unknown"}:
        waiting, gaps = _calls(asked), {gap for ctx in asked for gap in ctx.facts.get("gaps", ())}
        opening, _ = _framed(framing, [tool_name(call.name) for call in waiting])
        # Unless it is told, a model takes a look-up that it sent beside the held call for done.
        opening = LOOK_UP_OPENING if len(waiting) < len(held) else opening
        return {0: opening}, LOOK_UPS_CLOSING if len(gaps) > 1 else LOOK_UP_CLOSING
    return _frame_each(boundary, firings)


def _frame_each(boundary: Boundary, firings: Sequence[Sequence[Context]]) -> tuple[dict[int, str], str]:
    """Open each hold with its own calls, so that only those which are to be given up are said to be refused."""
    setup, openings, closing = boundary.setup, {}, ""
    refused = _calls(filter(_is_final, chain.from_iterable(firings)))
    made = Counter(result.name for result in boundary.held)
    for place, asked in enumerate(firings):
        if calls := _calls(filter(_is_final, asked)):
            openings[place], closing = _framed(setup.refusal_framing, [tool_name(call.name) for call in calls], calls)
        elif calls := [call for call in _calls(asked) if call not in refused]:
            tools = [_in_full(call) if made[call.name] > 1 else tool_name(call.name) for call in calls]
            openings[place], _ = _framed(setup.hold_framing, tools)
    return openings, closing


def _is_final(ctx: Context) -> bool:
    """A call is not to be given up if it only couldn't be checked, or if a person may yet allow it."""
    return ctx.verdict == "broken" and ctx.reminder.enforce != "ask"


def _calls(contexts: Iterable[Context]) -> list[ToolRequest]:
    return list({ctx.tool_request.call_id: ctx.tool_request for ctx in contexts if ctx.tool_request}.values())


def _framed(framing: str, tools: Iterable[str], calls: Sequence[ToolRequest] = ()) -> tuple[str, str]:
    slots = {"{tool}": ", ".join(dict.fromkeys(tools)), "{call}": ", ".join(map(_in_full, calls))}
    opening, _, closing = (_SLOT.sub(lambda slot: slots[slot[0]], text) for text in framing.rpartition("{reminders}"))
    return defuse(storable_text(opening.strip())), defuse(storable_text(closing.strip()))


def _in_full(call: ToolRequest) -> str:
    return f"{tool_name(call.name)} with {quote(json.dumps(call.input, ensure_ascii=False, default=str), 300)}"
