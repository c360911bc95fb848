"""Inserting text into a message's content, reversibly.

Each insertion is described by a `Part`. Text joined to other text is found again by counting a
marker from the outer end, so it doesn't matter what the user typed or how redaction shifted it.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage

from langgraph_reminders._runtime.transcript.record import Part, Record, is_synthetic_reminder, parts_of, record_of
from langgraph_reminders._runtime.transcript.render import CLOSE, OPEN
from langgraph_reminders._runtime.transcript.seal import is_intact, seal
from langgraph_reminders._runtime.words.reminder import Position

Content = str | list[Any]


class Note(NamedTuple):
    """A rendered text on its way into a message."""

    text: str
    side: Position = "after"
    block: bool = False
    separator: str = "\n\n"
    names: Sequence[str] = ()
    target: str = ""
    digest: str = ""


class Piece(NamedTuple):
    """An inserted text, with its separator, as it stands in the content."""

    text: str
    part: Part


def text_of_block(block: Any) -> str | None:
    if isinstance(block, dict) and block.get("type") == "text":
        block = block.get("text")
    return block if isinstance(block, str) else None


def with_text(block: Any, text: str) -> Any:
    return text if isinstance(block, str) else {**block, "text": text}


def text_of(content: Content) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, map(text_of_block, content)))


def fold(content: Content, notes: Sequence[Note], *, sealed: bool = True) -> tuple[Content, Record]:
    """Return the content with the notes in it, in their order, and the record that undoes this."""
    was_string = isinstance(content, str)
    inward = [note for note in reversed(notes) if note.side == "before"]
    inward += [note for note in notes if note.side == "after"]
    parts = []
    for note in sorted(inward, key=lambda note: note.block):  # Join the user's text before adding blocks.
        host = _host(content, note.side)
        piece = _piece(note, beside=host[1] if host else None)
        if sealed:
            piece.part["seal"] = seal(note.text, outlined=bool(note.names))
        content = insert(content, piece)
        parts.append(piece.part)
    record: Record = {"parts": parts}
    if was_string and not isinstance(content, str):
        record["was_string"] = True
    return content, record


def _piece(note: Note, beside: str | None) -> Piece:
    """`beside` is the text that the note will be joined to, if the content has any."""
    part: Part = {"side": note.side}
    if note.names:
        part["names"] = list(note.names)
        part["target"] = note.target
        part["digest"] = note.digest
    if note.block or beside is None:
        part["block"] = True
        return Piece(note.text, part)
    if not beside:
        return Piece(note.text, part)
    if note.side == "after":
        text = note.separator + note.text
        tag = note.separator + OPEN
        part["marker"] = tag if text.startswith(tag) else "\n"
    else:
        text = note.text + note.separator
        tag = CLOSE + note.separator
        part["marker"] = tag if text.endswith(tag) else "\n"
    part["count"] = text.count(part["marker"])
    return Piece(text, part)


def _host(content: Content, side: object) -> tuple[int, str] | None:
    """Return the index and the text of the outermost text on one side."""
    if isinstance(content, str):
        return 0, content
    for index in range(len(content)) if side == "before" else reversed(range(len(content))):
        if (text := text_of_block(content[index])) is not None:
            return index, text
    return None


def _rewrite(content: Content, index: int, text: str) -> Content:
    if isinstance(content, str):
        return text
    return [*content[:index], with_text(content[index], text), *content[index + 1 :]]


def insert(content: Content, piece: Piece) -> Content:
    side = piece.part.get("side")
    host = _host(content, side)
    if host and not piece.part.get("block"):
        index, text = host
        return _rewrite(content, index, piece.text + text if side == "before" else text + piece.text)
    if isinstance(content, str):
        content = [{"type": "text", "text": content}] if content else []
    block = {"type": "text", "text": piece.text}
    return [block, *content] if side == "before" else [*content, block]


def unfold(content: Content, record: Record) -> tuple[Content, list[Piece]]:
    """Return the content as it was, and what had been inserted. A part that isn't there is skipped."""
    pieces = []
    for part in reversed(parts_of(record)):
        if cut := (_cut_block if part.get("block") else _cut_text)(content, part):
            content, text = cut
            pieces.append(Piece(text, part))
    if record.get("was_string") and isinstance(content, list) and len(content) <= 1:
        original = text_of_block(content[0]) if content else ""
        content = content if original is None else original
    return content, pieces[::-1]


def refold(content: Content, pieces: Iterable[Piece]) -> Content:
    for piece in pieces:
        content = insert(content, piece)
    return content


def _cut_block(content: Content, part: Part) -> tuple[Content, str] | None:
    if isinstance(content, str) or not content:
        return None
    block, rest = (content[0], content[1:]) if part.get("side") == "before" else (content[-1], content[:-1])
    text = text_of_block(block)
    return None if text is None else (rest, text)


def _cut_text(content: Content, part: Part) -> tuple[Content, str] | None:
    host = _host(content, part.get("side"))
    if host is None:
        return None
    index, text = host
    marker = part.get("marker")
    count = part.get("count")
    if marker is None:  # There was no text to join, so all of it is ours.
        return _rewrite(content, index, ""), text
    if not (isinstance(marker, str) and marker and type(count) is int and 0 < count <= text.count(marker)):
        return None
    if part.get("side") == "before":
        kept = text.split(marker, count)[-1]
        return _rewrite(content, index, kept), text[: len(text) - len(kept)]
    kept = text.rsplit(marker, count)[0]
    return _rewrite(content, index, kept), text[len(kept) :]


def live_record(message: BaseMessage) -> Record | None:
    """Return a message's record, unless its content was replaced and only the metadata kept."""
    record = record_of(message.additional_kwargs)
    if record is None or is_synthetic_reminder(message):
        return record
    pieces = unfold(message.content, record)[1]
    return record if len(pieces) == len(parts_of(record)) and all(is_intact(*piece) for piece in pieces) else None


def own_text(message: BaseMessage) -> str:
    """Return a message's text without the reminders that were folded into it."""
    record = record_of(message.additional_kwargs)
    return text_of(unfold(message.content, record)[0] if record else message.content)
