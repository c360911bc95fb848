"""The kinds of argument that the classifiers take."""

import os
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Annotated, Any, Literal, TypeVar

from langchain_core.embeddings import Embeddings

from langgraph_reminders._support.arguments import Must

T = TypeVar("T")


def of_kind(be: str, test: Callable[[Any], bool]) -> Must:
    """Describe a type that `isinstance` can't. Anything else is a `TypeError`."""

    def passes(value: object) -> bool:
        if not test(value):
            raise TypeError(be)
        return True

    return Must(be, object, passes)


def number_or_auto(be: str, highest: float) -> Must:
    """Describe a threshold. Any other string fails the comparison, and so is a `TypeError`."""
    return Must(f'{be}, or "auto"', Real | str, lambda value: value == "auto" or 0 <= value <= highest)


def is_many(value: object) -> bool:
    """Tell a list of things from one thing that happens to be iterable."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | os.PathLike)


Items = Annotated[Iterable[T], of_kind("a list of skills or strings (read a folder with load_skills)", is_many)]
StopWords = Annotated[Iterable[str], of_kind("a list of words", lambda words: not isinstance(words, str))]
Embedder = Annotated[
    Embeddings,
    of_kind(
        "a LangChain Embeddings (langchain.embeddings.init_embeddings makes one from a model's name)",
        lambda model: hasattr(model, "embed_documents") and hasattr(model, "embed_query"),
    ),
]
Query = Annotated[str, Must("a string (for a message, pass its .text)", str)]
# Unlike `Share`, this takes numpy's numbers, which a threshold computed from scores may be.
Fraction = Annotated[float, Must("from 0 to 1", Real, lambda share: 0 <= share <= 1)]
Threshold = Annotated[float | Literal["auto"], number_or_auto("a number from 0 to 1", highest=1)]
