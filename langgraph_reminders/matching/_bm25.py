"""Matching by shared words."""

from typing import Generic, TypeVar

from pydantic import PositiveInt

from langgraph_reminders import Match
from langgraph_reminders._support.arguments import checked
from langgraph_reminders.matching._arguments import Fraction, Items, Query, StopWords, Threshold
from langgraph_reminders.matching._catalogue import Catalogue

T = TypeVar("T")


class BM25Classifier(Generic[T]):
    """Ranks items by the words they share with a query. Built once, reusable and thread-safe.

    Args:
        items: Mappings or objects with a `name` and a `description`, or plain strings.
        language: The Snowball stemmer and the stop words to use, or `None` for neither.
        stop_words: Words to ignore, in place of the language's built-in list.
        relative_threshold: Drop matches that score less than this share of the best one.

    Example:
        ```python
        classifier = BM25Classifier([Skill("deploy-helper", "Assists with releases")])
        [match.item.name for match in classifier.match("cut a release")]  # ['deploy-helper']
        ```
    """

    @checked
    def __init__(
        self,
        items: Items[T],
        *,
        language: str | None = "english",
        stop_words: StopWords | None = None,
        relative_threshold: Fraction = 0,
    ) -> None:
        from langgraph_reminders.matching._index import Index

        self._catalogue = Catalogue(items, relative_threshold)
        self._index = Index(self._catalogue.items, language, stop_words)

    @checked
    def match(self, query: Query, *, top_n: PositiveInt = 5, threshold: Threshold = 0) -> list[Match[T]]:
        """Rank the items against a query.

        Args:
            query: The text to match, of any length.
            top_n: The most matches to return.
            threshold: The lowest score to keep, or `"auto"` to keep nothing unless a match is
                better than chance. An item that scores zero is never kept.

        Returns:
            The original items with scores from 0 to 1, best first and ties in input order.
        """
        scores = self._index.scores(query)
        if threshold == "auto":
            scores *= self._index.candidates(query)
        return self._catalogue.best(scores, top_n, threshold)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(<{len(self._catalogue.items)} items>)"
