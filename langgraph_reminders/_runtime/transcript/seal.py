"""Telling the text that we put into a message from what was typed in its place, under the same metadata."""

import re
from functools import lru_cache
from itertools import groupby

from langgraph_reminders._compat.langchain import REDACTION_MARK
from langgraph_reminders._runtime.transcript.defuse import has_tag
from langgraph_reminders._runtime.transcript.record import Part
from langgraph_reminders._support.fingerprint import fingerprint

_TAGGED = re.compile(r"<system-reminder[^<>]*>(\n?)(.*)\1</system-reminder>", re.DOTALL)
_REDACTABLE = re.compile(r"[\d@/_*]")


@lru_cache(maxsize=256)  # The view folds the same few texts in again for every request.
def seal(text: str, *, outlined: bool) -> str:
    """Return a digest of a rendered text and, if `outlined`, a second one that redaction leaves the same."""
    return fingerprint(text.strip()) + (_outline(text) if outlined else "")


def _outline(text: str) -> str:
    """Digest all words but those that could be an address, a number or the mark that replaces one."""
    runs = groupby(text.split(), lambda word: _REDACTABLE.search(word) is not None)
    return fingerprint(*("" if is_redactable else " ".join(words) for is_redactable, words in runs))


def is_intact(text: str, part: Part) -> bool:
    """Return whether the text that was found in a part's place is the one that we wrote, redaction aside."""
    text = text.strip()
    sealed = part.get("seal")
    if isinstance(sealed, str):
        return sealed[:12] == fingerprint(text) or (bool(REDACTION_MARK.search(text)) and sealed[12:] == _outline(text))
    # A part with no seal has at most the digest of its text before styling, and a tool's own has not even that.
    tagged = _TAGGED.fullmatch(text)
    if tagged is None or has_tag(tagged[2]):
        return not has_tag(text)
    return part.get("digest") in (None, fingerprint(tagged[2]), fingerprint(tagged[2].replace("&lt;", "<")))
