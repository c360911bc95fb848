"""Matching by meaning and by shared words."""

from typing import Generic, TypeVar

from pydantic import PositiveInt

from langgraph_reminders import Match
from langgraph_reminders._support.arguments import checked
from langgraph_reminders.matching._arguments import Embedder, Fraction, Items, Query, StopWords, Threshold
from langgraph_reminders.matching._catalogue import Catalogue
from langgraph_reminders.matching._passages import gist

T = TypeVar("T")


class HybridClassifier(Generic[T]):
    """Blends embedding similarity with BM25, so a paraphrase matches as well as an exact name.

    The items are embedded here, in one blocking call, so build it outside the graph's nodes. Each
    query then costs one more call. With a multilingual model, a query may be in another language than the items.

    Args:
        items: Mappings or objects with a `name` and a `description`, or plain strings.
        embeddings: Any LangChain `Embeddings`.
        weight: The embeddings' share of the score: 1 is embeddings alone and 0 is BM25 alone.
        language: The Snowball stemmer and the stop words for BM25, or `None` for neither.
        stop_words: Words for BM25 to ignore, in place of the language's built-in list.
        relative_threshold: Drop matches that score less than this share of the best one.

    Example:
        ```python
        classifier = HybridClassifier(load_skills("skills"), embeddings)
        classifier.match("ship it to production", threshold="auto")
        ```
    """

    @checked
    def __init__(
        self,
        items: Items[T],
        embeddings: Embedder,
        weight: Fraction = 0.7,
        *,
        language: str | None = "english",
        stop_words: StopWords | None = None,
        relative_threshold: Fraction = 0,
    ) -> None:
        from langgraph_reminders.matching._index import Index
        from langgraph_reminders.matching._vectors import Vectors

        self._embeddings = embeddings
        self._weight = weight
        self._catalogue = Catalogue(items, relative_threshold)
        self._index = Index(self._catalogue.items, language, stop_words)
        embedded = self._catalogue.items if weight else ()
        self._vectors = Vectors(embedded, embeddings, self._index.tokenize) if embedded else None

    @checked
    def match(self, query: Query, *, top_n: PositiveInt = 5, threshold: Threshold = 0) -> list[Match[T]]:
        """Rank the items against a query.

        Args:
            query: The text to match, of any length.
            top_n: The most matches to return.
            threshold: The lowest score to keep. An item that scores zero is never kept. With `"auto"`,
                nothing is kept unless the shared words or the closest meaning are better than chance.

        Returns:
            The original items with scores from 0 to 1, best first and ties in input order.
        """
        text = self._text_to_embed(query)
        vector = self._embeddings.embed_query(text) if text else None
        return self._blend(query, vector, top_n, threshold)

    @checked
    async def amatch(self, query: Query, *, top_n: PositiveInt = 5, threshold: Threshold = 0) -> list[Match[T]]:
        """Do what `match` does, without blocking the event loop on the embedding call."""
        text = self._text_to_embed(query)
        vector = await self._embeddings.aembed_query(text) if text else None
        return self._blend(query, vector, top_n, threshold)

    def _text_to_embed(self, query: str) -> str:
        return gist(query) if self._vectors else ""

    def _blend(self, query: str, vector: list[float] | None, top_n: int, threshold: Threshold) -> list[Match[T]]:
        scores = (1 - self._weight) * self._index.scores(query)
        is_close_in_meaning = False
        if self._vectors and vector is not None:
            similarity = self._vectors.similarity(vector)
            scores += self._weight * similarity
            is_close_in_meaning = similarity.max() > self._vectors.chance(vector)
        if threshold == "auto" and not is_close_in_meaning:
            scores *= self._index.candidates(query)
        return self._catalogue.best(scores, top_n, threshold)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(<{len(self._catalogue.items)} items>, weight={self._weight})"
