"""Taking our tags out of a reply. A weak model copies them, and people would see the reminder."""

import re
from html import unescape

from langchain_core.messages import AIMessage

from langgraph_reminders._runtime.transcript.fold import text_of_block, with_text

_NAME = r"system[\s_-]*+reminder(?![\w-])"
_QUOTED = r"quoted[\s_-]*+data"
_TAG = re.compile(rf"<[\s/]*+(?:{_NAME}|{_QUOTED}(?![\w-]))", re.IGNORECASE)
_OPENING = re.compile(rf"<\s*+{_NAME}", re.IGNORECASE)
_CLOSING = re.compile(rf"<\s*+/\s*+{_NAME}\s*+>?", re.IGNORECASE)
_QUOTATION = re.compile(rf"<\s*+{_QUOTED}\s*+>([^<]*+)<\s*+/\s*+{_QUOTED}\s*+>", re.IGNORECASE)
_SPELT = ("systemreminder", "quoteddata")
_LONGEST = 40


def has_echo(text: str) -> bool:
    return _TAG.search(text) is not None


def may_become_echo(text: str) -> bool:
    """Return whether a text that is still being written ends in what could be the start of a tag."""
    _, bracket, rest = text[-_LONGEST:].rpartition("<")
    letters = re.sub(r"[\s/_-]", "", rest).lower()
    return bool(bracket) and any(name.startswith(letters) for name in _SPELT)


def without_echo(reply: AIMessage) -> AIMessage:
    """Return the reply without the reminders that it has copied, or the reply itself if it has none."""
    blocks = [reply.content] if isinstance(reply.content, str) else reply.content
    if not any(has_echo(text_of_block(block) or "") for block in blocks):
        return reply
    if isinstance(reply.content, str):
        return reply.model_copy(update={"content": _cleaned(reply.content)})
    kept = []
    for block in blocks:
        text = text_of_block(block)
        if text is None or not has_echo(text):
            kept.append(block)
        elif cleaned := _cleaned(text):  # Providers refuse a blank block.
            kept.append(with_text(block, cleaned))
    return reply.model_copy(update={"content": kept})


def _cleaned(text: str) -> str:
    *closed, rest = _CLOSING.split(text)
    parts = [_OPENING.split(part, maxsplit=1)[0] for part in closed]
    # A tag that starts a line and is never closed is a copy that was cut off. In mid-sentence, it is only mentioned.
    opening = _OPENING.search(rest)
    if opening and not rest[: opening.start()].rpartition("\n")[2].strip():
        rest = rest[: opening.start()]
    text = _QUOTATION.sub(lambda quotation: unescape(quotation[1]), "".join([*parts, rest]))
    return _TAG.sub(lambda tag: "&lt;" + tag[0][1:], text).strip()
