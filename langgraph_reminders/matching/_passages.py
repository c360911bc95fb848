"""Finds the request in a long message, most of which is usually pasted."""

import re
from collections import Counter
from typing import NamedTuple

_PASSAGE_CHARS = 400
_READ_AT_EACH_END = 32_000
_GIST_CHARS = 1_000
_GIST_SHARE = 0.75

# People put their request before or after what they paste, perhaps with a line of greeting.
_EDGE_LINES = 2
_MIDDLE_WEIGHT = 0.5
_PASTED_WEIGHT = 0.25
# A line reads as prose when this share of it is plain words, and as a log when this many open alike.
_PROSE_SHARE = 0.75
_LOG_LINES = 10

_SENTENCE_END = re.compile(r"(?<=[.!?:])\s+|(?<=[\u3002\uff01\uff1f])")
_PIECE = re.compile(rf".{{1,{_PASSAGE_CHARS}}}(?:\s|$)|.{{{_PASSAGE_CHARS}}}")
_PLAIN_WORD = re.compile(r"""["'(]?[A-Za-z][A-Za-z'-]*["').,:;!?]*|.*[^\x00-\x7f].*""")
_NUMBER = re.compile(r"\d+")


class Passage(NamedTuple):
    """Part of a message, weighted from 0 to 1 by how much it looks like the request."""

    text: str
    weight: float


def passages(message: str) -> list[Passage]:
    """Return the whole message, followed by its lines if it is long."""
    message = message.strip()
    if len(message) <= _PASSAGE_CHARS:
        return [Passage(message, 1.0)]
    if len(message) > 2 * _READ_AT_EACH_END:
        message = f"{message[:_READ_AT_EACH_END]}\n{message[-_READ_AT_EACH_END:]}"

    lines = _lines(message)
    openings = [_NUMBER.sub("0", " ".join(line.split()[:2])) for line in lines]
    alike = Counter(openings)
    parts = []
    for index, (line, opening) in enumerate(zip(lines, openings, strict=True)):
        at_edge = index < _EDGE_LINES or index >= len(lines) - _EDGE_LINES
        wording = _PASTED_WEIGHT if alike[opening] >= _LOG_LINES else _prose_weight(line)
        parts.append(Passage(line, wording * (1.0 if at_edge else _MIDDLE_WEIGHT)))
    # Taken whole, a paste has so many words that something always matches.
    whole = Passage(message, 1.0 if _prose_weight(message) == 1 else _PASTED_WEIGHT)
    return [whole, *dict.fromkeys(parts)]


def gist(message: str) -> str:
    """Return the lines that look most like the request, short enough for any embedding model."""
    whole, *lines = passages(message)
    if not lines or (whole.weight == 1 and len(whole.text) <= _GIST_CHARS):
        return whole.text[:_GIST_CHARS]
    floor = _GIST_SHARE * max(line.weight for line in lines)
    return "\n".join(line.text for line in lines if line.weight >= floor)[:_GIST_CHARS]


def _lines(message: str) -> list[str]:
    lines = []
    for line in message.splitlines():
        if len(line) <= _PASSAGE_CHARS:
            lines.append(line)
        else:
            lines += (piece for sentence in _SENTENCE_END.split(line) for piece in _PIECE.findall(sentence))
    # Blank lines and rules must not take the places at the edges.
    return [line.strip() for line in lines if any(map(str.isalpha, line))]


def _prose_weight(text: str) -> float:
    words = text.split()
    plain = sum(len(word) <= _PASSAGE_CHARS and bool(_PLAIN_WORD.fullmatch(word)) for word in words)
    return min(1.0, max(_PASTED_WEIGHT, plain / len(words) / _PROSE_SHARE))
