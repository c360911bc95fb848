"""Cosine similarity. This module imports numpy, so import it only when it is needed."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from langchain_core.embeddings import Embeddings
from numpy.typing import NDArray

from langgraph_reminders.matching._skill import name_and_description
from langgraph_reminders.matching._tokenizer import Tokenizer

_MOST_PHRASES = 20

# Cosines differ between models, so no fixed one means "related". A query's cosines with these sentences show what
# chance gives it with this model, and a match must stand this many of their standard deviations above their mean.
_DEVIATIONS = 4
_ORDINARY_TALK = (
    "Good morning, how are you?",
    "Sorry, I was away for a moment",
    "That sounds right, go ahead",
    "I have changed my mind",
    "Can you do it again?",
    "It still doesn't work",
    "What do you think about that?",
    "I have one more question",
    "Please make it a bit shorter",
    "Add this to the list",
    "Show me what you have so far",
    "Where did we stop last time?",
    "My name is Sam and my number is 4821",
    "How much does it cost?",
    "What time is it now?",
    "Will it be warm tomorrow?",
    "I would like to order something",
    "We had dinner with friends",
    "Which team won the game?",
    "Play some music",
    "The children are at school",
    "How far is the nearest town?",
    "What does this word mean?",
    "Change the second line",
    "Give it a different name",
    "There is a mistake somewhere",
    "I need some information",
    "Check the status for me",
    "Is there a better way to do this?",
    "Remind me about it later",
    "I don't understand",
    "Goodbye and good luck",
)

_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_-]")
# Descriptions often say what a skill is not for, and those phrases must attract nothing.
_EXCLUSION = re.compile(r"\b(?:not|never|except|\w+n['\u2019]t)\b.*?(?=[.!?;](?!\S)|$)", re.IGNORECASE | re.MULTILINE)
# The dot of "Node.js" ends no clause. CJK punctuation has no space after it.
_CLAUSE_END = re.compile(r'(?<![.,;:!?])[.,;:!?]++(?!\S)|[()"\n\u3001\u3002\uff01\uff0c\uff1a\uff1b\uff1f]')


class _Texts(NamedTuple):
    """What is embedded for one item."""

    named: str
    unnamed: str
    """A name may be informative, or just a brand."""
    phrases: list[str]
    """A description lists several things, and a request asks for one of them."""


class Vectors:
    """The embeddings of a catalogue."""

    def __init__(self, items: Sequence[object], embeddings: Embeddings, tokenize: Tokenizer) -> None:
        described = [_texts(item, tokenize) for item in items]
        of_items = (text for item in described for text in (item.named, item.unnamed, *item.phrases))
        texts = list(dict.fromkeys([*of_items, *_ORDINARY_TALK]))
        vectors = embeddings.embed_documents(texts)
        if len(vectors) != len(texts):
            raise ValueError(f"embeddings.embed_documents returned {len(vectors)} vectors for {len(texts)} texts.")
        row = {text: index for index, text in enumerate(texts)}
        self._rows = _unit(vectors)
        self._ordinary = self._rows[[row[text] for text in _ORDINARY_TALK]]
        self._named = np.array([row[item.named] for item in described])
        self._unnamed = np.array([row[item.unnamed] for item in described])
        self._phrases = np.array([row[phrase] for item in described for phrase in item.phrases])
        self._first_phrases = np.cumsum([0, *(len(item.phrases) for item in described[:-1])])

    def similarity(self, vector: list[float]) -> NDArray[np.float64]:
        """Return each item's mean of three cosines: with its name, without it, and of its closest phrase."""
        if len(vector) != (width := self._rows.shape[1]):
            raise ValueError(
                f"embeddings gave the query {len(vector)} dimensions and the items {width}. Use one model for both."
            )
        # A matrix product may round equal rows differently, which would put ties out of input order.
        cosines: NDArray[np.float64] = np.einsum("ij,j->i", self._rows, _unit(vector))
        closest = np.maximum.reduceat(cosines[self._phrases], self._first_phrases)
        mean: NDArray[np.float64] = (cosines[self._named] + cosines[self._unnamed] + closest) / 3
        return mean.clip(0, 1)  # An opposite is merely unrelated.

    def chance(self, vector: list[float]) -> float:
        """Return the similarity that an item must pass to be more than ordinarily close to this query."""
        cosines = self._ordinary @ _unit(vector)
        return max(0.0, float(cosines.mean() + _DEVIATIONS * cosines.std()))


def _texts(item: object, tokenize: Tokenizer) -> _Texts:
    if isinstance(item, str):
        return _Texts(item, item, [item])
    name, description = name_and_description(item)
    name = _WORD_BOUNDARY.sub(" ", name)
    named = f"{name}: {description}"
    # Some providers refuse a blank text.
    phrases = dict.fromkeys(filter(str.strip, [name, *_phrases(description, tokenize)]))
    return _Texts(named, description if description.strip() else named, list(phrases)[:_MOST_PHRASES] or [named])


def _phrases(text: str, tokenize: Tokenizer) -> list[str]:
    """Return the runs of words between punctuation and stop words."""
    return [
        " ".join(words)
        for clause in _CLAUSE_END.split(_EXCLUSION.sub("", text))
        for has_terms, words in groupby(clause.split(), lambda word: bool(tokenize(word)))
        if has_terms
    ]


def _unit(vectors: list[float] | list[list[float]]) -> NDArray[np.float64]:
    array = np.asarray(vectors, dtype=np.float64)
    length = np.linalg.norm(array, axis=-1, keepdims=True)
    unit: NDArray[np.float64] = np.divide(array, length, out=np.zeros_like(array), where=length > 0)
    return unit
