"""What the user wrote."""

import re
from collections.abc import Awaitable
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from langgraph_reminders import Classifier, Match, Predicate, ReminderContext
from langgraph_reminders._support.arguments import SomeTexts, Words, listed
from langgraph_reminders._support.patterns import compiled
from langgraph_reminders.matching import BM25Classifier, HybridClassifier
from langgraph_reminders.matching._arguments import Threshold as OurThreshold
from langgraph_reminders.matching._passages import passages
from langgraph_reminders.matching._tokenizer import Tokenizer
from langgraph_reminders.matching._unicode import normalize
from langgraph_reminders.predicates._arguments import Regex, described, then

Threshold = Annotated[NonNegativeFloat | Literal["auto"], Field(description='a number from 0, or "auto"')]
AnyClassifier = Annotated[Classifier[Any], Field(description="a classifier, with match(query, *, top_n, threshold)")]


def _folded(text: str) -> str:
    # Text that is pasted from macOS spells an accent as a character of its own.
    return normalize("NFC", text.casefold())


@described
def content_includes(words: SomeTexts) -> Predicate:
    """True when the user's text has any of the words in it, in any letter case."""
    folded = [_folded(word) for word in listed(words)]
    return Predicate(lambda ctx: any(map(_folded(ctx.content).__contains__, folded)))


@described
def content_pattern(regex: Regex) -> Predicate:
    """True when the regular expression is found in the user's text."""
    pattern = compiled(regex)
    return Predicate(lambda ctx: pattern.search(ctx.content) is not None)


@described
def content_matches(
    topics: SomeTexts, threshold: OurThreshold = "auto", *, all_words: bool = False, language: Words | None = "english"
) -> Predicate:
    """True when BM25 finds the user's text to be about any of the topics.

    A topic that BM25 would ignore, such as the stop word "help", matches where it stands as a whole phrase.

    Args:
        topics: Words or short phrases.
        threshold: The least score of a topic, from 0 to 1. With `"auto"`, a topic of up to four words needs more than
            half of them, with its rarest. A longer one needs a match that is better than chance.
        all_words: Require every word of a topic but its stop words, in any order and inflection.
        language: The Snowball stemmer and the stop words to use, or `None` for neither.
    """
    subjects = listed(topics)
    classifier = BM25Classifier(subjects, language=language)
    tokenize = Tokenizer(language)
    # Having every word is more than "auto" asks.
    least = threshold_for("content_matches", classifier, 0 if all_words and threshold == "auto" else threshold)

    def has_topic(ctx: ReminderContext) -> bool:
        found = classifier.match(ctx.content, top_n=len(subjects), threshold=least)
        if not (found and all_words):
            return bool(found)
        terms = set(tokenize(passages(ctx.content)[0].text))
        return any(all(word.is_among(terms) for word in tokenize.words(match.item)) for match in found)

    by_score = Predicate(has_topic)
    phrases = [r"\s+".join(map(re.escape, topic.split())) for topic in subjects if not classifier.match(topic)]
    return by_score | content_pattern(rf"(?i)(?<!\w)({'|'.join(phrases)})(?!\w)") if phrases else by_score


@described
def classifies(classifier: AnyClassifier, top_n: PositiveInt = 5, threshold: Threshold = "auto") -> Predicate:
    """True when the classifier has a match for the user's text.

    With `"auto"`, ours need a match that is better than chance. A classifier of your own is given 0, and decides.
    """
    least = threshold_for("classifies", classifier, threshold)
    return Predicate(lambda ctx: then(matches(classifier, ctx, top_n, least), bool))


def threshold_for(function: str, classifier: Classifier[Any] | None, threshold: Threshold) -> Threshold:
    """Return the threshold to give a classifier. `None` stands for one of ours that is built later."""
    if not isinstance(classifier, BM25Classifier | HybridClassifier | None):
        return 0 if threshold == "auto" else threshold
    if threshold != "auto" and threshold > 1:
        raise ValueError(f"{function}(): threshold must be a number from 0 to 1, not {threshold!r}.")
    if threshold == "auto" and classifier is not None:
        classifier.match("", threshold="auto")  # Reads the word frequencies now, rather than on an event loop.
    return threshold


def matches(
    classifier: Classifier[Any], ctx: ReminderContext, top_n: int, threshold: Any
) -> list[Match[Any]] | Awaitable[list[Match[Any]]]:
    """Match the user's text, through `amatch` if the graph is async and the classifier has one."""
    match = getattr(classifier, "amatch", classifier.match) if ctx.is_async else classifier.match
    return match(ctx.content, top_n=top_n, threshold=threshold)
