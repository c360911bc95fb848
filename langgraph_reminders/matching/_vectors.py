"""Cosine similarity. This module imports numpy, so import it only when it is needed."""

import numpy as np
from numpy.typing import NDArray


class Vectors:
    """The embeddings of a catalogue."""

    def __init__(self, vectors: list[list[float]], expected: int) -> None:
        if len(vectors) != expected:
            raise ValueError(
                f"embeddings.embed_documents returned {len(vectors)} vectors for {expected} texts."
            )
        self._rows = _unit(vectors)

    def similarity(self, vector: list[float]) -> NDArray[np.float64]:
        """Return each row's cosine with `vector`, counting opposites as unrelated."""
        if len(vector) != (width := self._rows.shape[1]):
            raise ValueError(
                f"embeddings gave the query {len(vector)} dimensions and the items {width}. "
                "Use one model for both."
            )
        # A matrix product may round equal rows differently, which would put ties out of input order.
        cosines: NDArray[np.float64] = np.einsum("ij,j->i", self._rows, _unit(vector))
        return cosines.clip(0, 1)


def _unit(vectors: list[float] | list[list[float]]) -> NDArray[np.float64]:
    array = np.asarray(vectors, dtype=np.float64)
    length = np.linalg.norm(array, axis=-1, keepdims=True)
    unit: NDArray[np.float64] = np.divide(array, length, out=np.zeros_like(array), where=length > 0)
    return unit
