"""The kinds of argument that the classifiers take."""

import os
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Annotated, Literal, TypeVar

from langchain_core.embeddings import Embeddings
from pydantic import BeforeValidator, Field, PlainValidator

from langgraph_reminders._support.arguments import WrongTypeError

T = TypeVar("T")


def is_many(value: object) -> bool:
    """Tell a list of things from one thing that happens to be iterable."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | os.PathLike)


def _items(items: object) -> object:
    if not is_many(items):
        raise WrongTypeError("a list of skills or strings (read a folder with load_skills)")
    return items


def _not_one_word(words: object) -> object:
    if isinstance(words, str):
        raise WrongTypeError("a list of words")
    return words


def _real(number: object) -> object:
    if not isinstance(number, Real):
        raise WrongTypeError("a number")
    return number


def _embeds(model: object) -> object:
    if not (hasattr(model, "embed_documents") and hasattr(model, "embed_query")):
        raise WrongTypeError(
            "a LangChain Embeddings (langchain.embeddings.init_embeddings makes one from a model's name)"
        )
    return model


Items = Annotated[Iterable[T], PlainValidator(_items)]
StopWords = Annotated[Iterable[str], BeforeValidator(_not_one_word)]
Embedder = Annotated[Embeddings, PlainValidator(_embeds)]
Query = Annotated[str, Field(description="a string (for a message, pass its .text)")]
# Unlike `Share`, this takes numpy's numbers, which a threshold computed from scores may be.
Fraction = Annotated[float, Field(ge=0, le=1, description="from 0 to 1"), BeforeValidator(_real)]
Threshold = Annotated[Fraction | Literal["auto"], Field(description='a number from 0 to 1, or "auto"')]
