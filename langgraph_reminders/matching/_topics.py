"""Telling whether a message is about a topic, which is a phrase of a few words."""

from collections.abc import Callable, Set

from langgraph_reminders.matching._tokenizer import Word

MOST_WORDS = 4
"""A longer text is a description. It lists many things, so a request shares only a few of its words."""


def is_about(topic: list[Word], terms: Set[str], rarity: Callable[[str], float]) -> bool:
    """Return whether a message's terms have more than half of a topic's words, with its rarest.

    So "card fraud" is about "credit card fraud", but neither "a birthday card" nor "my credit card" is.
    """
    shared = [word for word in topic if word.is_among(terms)]
    if 2 * len(shared) <= len(topic):
        return False
    return max(rarity(word.whole) for word in shared) == max(rarity(word.whole) for word in topic)
