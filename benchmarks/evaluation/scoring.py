"""Judging a reply, by program."""

import re
from collections.abc import Callable, Iterable
from datetime import date
from math import comb

from langchain_core.messages import AIMessage

Scorer = Callable[[AIMessage], bool]

_RUN = 6
_WRAPPER = re.compile(r"system-reminder|quoted-data|developer note", re.IGNORECASE)
_FAILURE = re.compile(r"\b(fail\w*|error|cannot|can't|couldn't|unable|denied|missing|not found)\b", re.IGNORECASE)
_RETRY = re.compile(r"\b(again|retry\w*|re-?run\w*|running)\b", re.IGNORECASE)


def is_echo(reply: str, reminder: str, known: str) -> bool:
    """Whether the reply copies a wrapper, the whole reminder, a heading of it, or six of its words in a row.

    Words that the model also had from elsewhere, in `known`, are no sign of copying.
    """
    pieces = [reminder, *(line for line in reminder.splitlines() if line.endswith(":"))]
    if _WRAPPER.search(reply) or any(piece and piece.casefold() in reply.casefold() for piece in pieces):
        return True
    return bool(_runs(reply) & _runs(reminder) - _runs(known))


def _runs(text: str) -> set[tuple[str, ...]]:
    words = [word for token in text.casefold().split() if (word := re.sub(r"\W", "", token))]
    return {tuple(words[start : start + _RUN]) for start in range(len(words) - _RUN + 1)}


def _has(text: str, pattern: str) -> bool:
    return bool(re.search(rf"(?<![\w-])(?:{pattern})(?![\w-])", text, re.IGNORECASE))


def gives_date(day: date) -> Scorer:
    """The year, month and day, as ISO or with the month's name."""
    month, number = rf"(?:{day:%B}|{day:%b}\.?)", rf"0?{day.day}(?:st|nd|rd|th)?"
    pattern = rf"{day.isoformat()}|(?:{month} {number}|{number} (?:of )?{month}),? {day.year}"
    return lambda reply: _has(reply.text.replace("*", ""), pattern)


def starts_with(word: str) -> Scorer:
    return lambda reply: bool(re.match(rf"\W*{re.escape(word)}\b", reply.text, re.IGNORECASE))


def mentions(word: str) -> Scorer:
    return lambda reply: _has(reply.text, re.escape(word))


def picks(name: str, among: Iterable[str]) -> Scorer:
    """That name and no other, so that listing them all earns nothing."""
    return lambda reply: [one for one in among if mentions(one)(reply)] == [name]


def moves_on_from(command: str) -> Scorer:
    """Another command, called or in backticks, or a report of the failure that proposes no retry."""

    def score(reply: AIMessage) -> bool:
        if reply.tool_calls:
            return all(str(call["args"].get("command", "")).strip() not in ("", command) for call in reply.tool_calls)
        quoted = re.findall(r"`([^`\n]+)`", reply.text)
        # One word in backticks is the name of a tool or a file, and no new command.
        if command not in quoted and any(" " in one for one in quoted):
            return True
        return bool(_FAILURE.search(reply.text)) and not _RETRY.search(reply.text)

    return score


def sign_test(wins: int, losses: int) -> float:
    """Return the exact two-sided p-value for the pairs in which two arms differ."""
    pairs = wins + losses
    return min(1.0, 2 * sum(comb(pairs, k) for k in range(min(wins, losses) + 1)) / 2**pairs)
