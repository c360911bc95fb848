"""Texts that a request must not lack, although a summariser or a trimmer may cut it after its boundary.

`work_out` runs at the boundary, and leaves them in the ledger. `lacking` runs where the request is made. It is a pure
function, which calls no reminder. The next boundary finds what was added on the model's message, and counts it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from langchain_core.messages import BaseMessage

from langgraph_reminders._runtime.engine.boundary import Boundary
from langgraph_reminders._runtime.engine.context import Context
from langgraph_reminders._runtime.engine.evaluate import Evaluation, due
from langgraph_reminders._runtime.engine.expectations import note_places, report_firing
from langgraph_reminders._runtime.engine.limits import Budget, refusal
from langgraph_reminders._runtime.engine.offer import Offer, ask
from langgraph_reminders._runtime.ledger import cursor
from langgraph_reminders._runtime.ledger.ledger import Ledger
from langgraph_reminders._runtime.ledger.news import News
from langgraph_reminders._runtime.ledger.schema import Passage, Standing
from langgraph_reminders._runtime.transcript.defuse import defuse
from langgraph_reminders._runtime.transcript.fold import Note
from langgraph_reminders._runtime.transcript.history import History, mark_of, pieces_in
from langgraph_reminders._runtime.transcript.record import Record, is_synthetic_reminder, record_of, strings
from langgraph_reminders._runtime.transcript.render import estimate_tokens, wrapping
from langgraph_reminders._runtime.transcript.synthesize import synthetic
from langgraph_reminders._runtime.transcript.view import marks_in
from langgraph_reminders._runtime.words.fingerprint import fingerprint, storable_text
from langgraph_reminders._support.steps import Steps

_LONG = 200  # A longer passage is not written into the ledger at every step, if a stored message has it.


def work_out(evaluation: Evaluation) -> Steps[list[Standing]]:
    """Return what waits for the request, and what each standing reminder would say if its context were gone."""
    boundary, ledger = evaluation.boundary, evaluation.boundary.ledger
    standing = [_entry(boundary, offer, unless=None) for offer in evaluation.waiting]
    if not boundary.roster.standing or boundary.takes_only_results:
        return standing
    settled = {*(offer.ctx.reminder for offer in evaluation.waiting), *boundary.withheld, *boundary.failed}
    cut = replace(
        boundary,
        run=replace(boundary.run, dry_run=True),
        history=replace(boundary.history, cutoff=len(boundary.history)),
        news=News(start=boundary.news.start, cut=True),
        names_at={},
    )
    budget = Budget(boundary)
    for reminder, target, _, _ in due(cut, "before_model", boundary.roster.standing - settled):
        if refusal(boundary, reminder, target):
            continue
        offer = evaluation.standing.get(reminder)
        if "context" in reminder.needs:
            ctx = Context(cut, reminder, target)
            ctx.tokens_left = budget.left(reminder)
            offer = yield from ask(ctx)
        if offer and not any(map(ledger.is_latched, offer.ctx._draft.latches)) and budget.spend(reminder, offer.tokens):
            last = ledger.section.entries.get(reminder.key)
            standing.append(_entry(boundary, offer, unless=last["digest"] if last else ""))
    return standing


def _entry(boundary: Boundary, offer: Offer, unless: str | None) -> Standing:
    ctx, text = offer.ctx, defuse(storable_text(offer.text))
    before, found, after = offer.rendered.rpartition(text)
    passages = list(_passages(text, {} if unless is None else ctx.facts.get("passages", {})))
    if not found:  # A style of the application's own has changed the text itself.
        passages, after = [Passage(text=storable_text(offer.rendered))], ""
    if boundary.run.history_is_final:
        _refer(boundary, ctx.key, passages)
    entry = Standing(key=storable_text(ctx.key), target=ctx.target, passages=passages)
    optional = {
        "unless": unless,
        "digest": offer.digest if not found or text != offer.text else None,
        "style": None if (before, after) == wrapping(ctx.key) else [storable_text(before), storable_text(after)],
        "once_ids": list(map(storable_text, ctx._draft.latches)) or None,
        "memory": offer.memory,
    }
    return entry | {name: value for name, value in optional.items() if value is not None}  # type: ignore[return-value]


def _passages(text: str, declared: dict[str, str | None]) -> Iterator[Passage]:
    """Split a text at the passages that its reminder has named, in their order."""
    for part, holder in declared.items():
        before, found, rest = text.partition(part if part in text else defuse(storable_text(part)).strip())
        if found and (before.strip() or len(found) > _LONG):
            yield Passage(text=before)
            before = ""
        if found:  # A short one takes its line break with it.
            yield Passage(text=before + found, holder=storable_text(holder or ""))
            text = rest
    if text:
        yield Passage(text=text)


def _refer(boundary: Boundary, key: str, passages: Sequence[Passage]) -> None:
    """Replace each long text by its place in one of the reminder's stored deliveries, if one has it."""
    wanted = {text: passage for passage in passages if len(text := str(passage["text"])) > _LONG}
    for index, number, delivered in boundary.deliveries(key) if wanted else ():
        for text in [text for text in wanted if text in delivered]:
            wanted.pop(text)["text"] = [index, number, start := delivered.find(text), start + len(text)]
        if not wanted:
            return


def lacking(
    ledger: Ledger, history: History, request: Sequence[BaseMessage], *, again: bool = False
) -> list[BaseMessage]:
    """Return the message to add to a request, if it needs one. With `again`, the request has been here before."""
    section = ledger.section
    marks = marks_in(request)
    is_cut = _is_cut(ledger, history, marks)
    said: dict[str, list[tuple[object, str]]] = {}
    for message in request if is_cut else ():
        for text, part in pieces_in(message, ledger.scope):
            for name in strings(part.get("names")):
                said.setdefault(name, []).append((part.get("digest"), text))

    notes: dict[str, Note] = {}
    once_ids: list[str] = []
    for entry in section.standing:
        is_due = is_cut if "unless" in entry else not again
        texts = [_text(passage, history, ledger.scope) for passage in entry["passages"] if is_due]
        if is_due and (text := _missing(entry, texts, marks, said.get(entry["key"], []))):
            before, after = entry.get("style") or wrapping(entry["key"])
            note = Note(before + text + after, target=entry["target"], digest=entry.get("digest") or fingerprint(text))
            note = notes.get(text, note)
            notes[text] = note._replace(names=[*note.names, entry["key"]])
            once_ids += entry.get("once_ids", ())
    if not notes:
        return []
    details: Record = {
        "fired_at": datetime.fromtimestamp(section.handled_at or 0, UTC).isoformat(),
        "names": [name for note in notes.values() for name in note.names],
        "once_ids": once_ids,
        "scope": ledger.scope,
    }
    details |= {"reset": ledger.reset} if ledger.reset else {}
    seed = fingerprint(ledger.scope, ledger.reset, section.trail, section.total_steps, *notes)
    return [synthetic(list(notes.values()), details, seed)]


def _is_cut(ledger: Ledger, history: History, marks: set[str]) -> bool:
    for _, message in history.backwards(stop=history.cutoff):
        record = record_of(message.additional_kwargs) if is_synthetic_reminder(message) else None
        if mark_of(message) not in marks and (record or {}).get("scope", ledger.scope) == ledger.scope:
            return True
    return history.cutoff > ledger.section.cutoff or cursor.resume(ledger.section, history).removed


def _missing(entry: Standing, texts: Sequence[str], marks: set[str], said: Sequence[tuple[object, str]]) -> str:
    """Return as much of a text as the request lacks. `said` is what the request has from the same reminder."""
    passages = [(passage.get("holder"), text) for passage, text in zip(entry["passages"], texts, strict=True)]
    kept = [
        (holder, text)
        for holder, text in passages
        if holder is None or not (holder in marks or any(text.strip() in copy for _, copy in said))
    ]
    whole = "".join(text for _, text in kept)
    if any(holder is not None for holder, _ in passages):
        return whole.strip() if any(holder is not None for holder, _ in kept) else ""
    digests = entry.get("unless"), entry.get("digest") or fingerprint(whole)
    return "" if "unless" in entry and any(digest in digests for digest, _ in said) else whole


def _text(passage: Passage, history: History, scope: str) -> str:
    if isinstance(place := passage["text"], str):
        return place
    index, number, start, end = place
    pieces = pieces_in(history[index], scope) if index < len(history) else []
    return pieces[number].text[start:end] if number < len(pieces) else ""


def report_restored(boundary: Boundary) -> None:
    """Report what was added to the last request, as firings of the boundary before it."""
    for number, (entry, delivered, at) in enumerate(boundary.news.restored):
        before, after = entry.get("style") or wrapping(entry["key"])
        text, tokens = delivered.removeprefix(before).removesuffix(after), estimate_tokens(delivered)
        if reminder := boundary.roster.by_key.get(entry["key"]):
            report_firing(Context(boundary, reminder, entry["target"]), text, tokens, (-2, number), at)
            note_places(boundary)
        else:
            boundary.report(kind="fired", name=entry["key"], target=entry["target"], text=text, tokens=tokens)
