"""Cosine similarity. This module imports numpy, so import it only when it is needed."""

import re
from collections.abc import Sequence

import numpy as np
from langchain_core.embeddings import Embeddings
from numpy.typing import NDArray

from langgraph_reminders.matching._skill import name_and_description

_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_-]")


class Vectors:
    """The embeddings of a catalogue."""

    def __init__(self, items: Sequence[object], embeddings: Embeddings) -> None:
        wordings = [_wordings(item) for item in items]
        texts = list(dict.fromkeys(text for wording in wordings for text in wording))
        vectors = embeddings.embed_documents(texts)
        if len(vectors) != len(texts):
            raise ValueError(f"embeddings.embed_documents returned {len(vectors)} vectors for {len(texts)} texts.")
        by_text = dict(zip(texts, _unit(vectors), strict=True))
        self._rows = np.array([np.mean([by_text[text] for text in wording], axis=0) for wording in wordings])

    def similarity(self, vector: list[float]) -> NDArray[np.float64]:
        """Return each item's mean cosine with `vector`, counting opposites as unrelated."""
        if len(vector) != (width := self._rows.shape[1]):
            raise ValueError(
                f"embeddings gave the query {len(vector)} dimensions and the items {width}. Use one model for both."
            )
        # A matrix product may round equal rows differently, which would put ties out of input order.
        cosines: NDArray[np.float64] = np.einsum("ij,j->i", self._rows, _unit(vector))
        return cosines.clip(0, 1)


def _wordings(item: object) -> list[str]:
    """Describe an item with and without its name, which may be informative or just a brand."""
    if isinstance(item, str):
        return [item]
    name, description = name_and_description(item)
    named = f"{_WORD_BOUNDARY.sub(' ', name)}: {description}"
    return [named, description] if description.strip() else [named]


def _unit(vectors: list[float] | list[list[float]]) -> NDArray[np.float64]:
    array = np.asarray(vectors, dtype=np.float64)
    length = np.linalg.norm(array, axis=-1, keepdims=True)
    unit: NDArray[np.float64] = np.divide(array, length, out=np.zeros_like(array), where=length > 0)
    return unit
