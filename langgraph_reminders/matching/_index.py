"""BM25 scores from postings. This module imports numpy, so import it only when it is needed."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from rank_bm25 import BM25Okapi

from langgraph_reminders.matching import _topics
from langgraph_reminders.matching._passages import passages
from langgraph_reminders.matching._rarity import rarity_in
from langgraph_reminders.matching._skill import name_and_description
from langgraph_reminders.matching._stop_words import generic_words_of
from langgraph_reminders.matching._tokenizer import Tokenizer

# A small catalogue can't show that "provide" is a common word, so its rarity there would mislead.
_GENERIC_WEIGHT = 0.25

# No stemmer relates "crypto" to "cryptocurrency". Below five letters, "plan" would match "planet".
_SHORT_FORM_WEIGHT = 0.5
_SHORTEST_FORM = 5
_LONGEST_SHORT_FORM = 16

# Chance matches add up like noise, with the root of a message's terms, and the best of many texts draws more
# of them. A short message is not much safer than an average one, so each counts as this many terms longer.
_CHANCE = 0.07
_EXTRA_TERMS = 20

# What each term adds to the score of each document.
_Gains = dict[str, dict[int, float]]
_Posting = tuple[NDArray[np.intp], NDArray[np.float64]]


class Index:
    """Scores every item against a message, from 0 to 1. Never changes once built."""

    def __init__(self, items: Sequence[object], language: str | None, stop_words: Iterable[str] | None) -> None:
        self.tokenize = Tokenizer(language, stop_words)
        self._language = language
        self._size = len(items)
        texts = [item if isinstance(item, str) else ": ".join(name_and_description(item)) for item in items]
        phrases = {place: self.tokenize.words(item) for place, item in enumerate(items) if isinstance(item, str)}
        self._topics = {place: words for place, words in phrases.items() if len(words) <= _topics.MOST_WORDS}
        documents = [self.tokenize(text) for text in texts]
        generic = set(self.tokenize(" ".join(generic_words_of(language))))
        # rank_bm25 divides by the size of the corpus and by its average length.
        exact = _gains(_Statistics(documents), generic) if any(documents) else {}
        self._core = exact.keys() - generic
        self._postings: dict[str, _Posting] = {
            term: (np.array(list(gains)), np.array(list(gains.values())))
            for term, gains in _with_short_forms(exact, generic).items()
        }

    def scores(self, message: str) -> NDArray[np.float64]:
        """Score each text by the passage that suits it best, so a paste can't drown the request."""
        best = np.zeros(self._size)
        for weight, evidence, terms in self._evidence(message, lambda term: 1):
            # The more terms a passage has, the more of them match by chance.
            np.maximum(best, weight * evidence / (evidence + math.sqrt(terms)), out=best)
        return best

    def candidates(self, message: str) -> NDArray[np.bool_]:
        """Return which items the message's words are evidence for, under `threshold="auto"`."""
        rarity = rarity_in(self._language)
        is_candidate = np.full(self._size, self._beats_chance(message, rarity))
        if self._topics:
            terms = set(self.tokenize(passages(message)[0].text))
            for place, topic in self._topics.items():
                is_candidate[place] = _topics.is_about(topic, terms, rarity)
        return is_candidate

    def _beats_chance(self, message: str, rarity: Callable[[str], float]) -> bool:
        """Return whether some description shares more with the message, and rarer words, than ordinary talk would."""
        for weight, evidence, terms in self._evidence(message, rarity):
            evidence[list(self._topics)] = 0
            chance = _CHANCE * math.sqrt(math.log(1 + self._size) * (terms + _EXTRA_TERMS))
            if weight * evidence.max() >= chance:
                return True
        return False

    def _evidence(
        self, message: str, worth: Callable[[str], float]
    ) -> Iterator[tuple[float, NDArray[np.float64], int]]:
        """For each passage with a match, yield its weight, its BM25 score for each text, and its number of terms."""
        for text, weight in passages(message):
            # Not a set: the order of a float sum must not depend on the process's hash seed.
            terms = dict.fromkeys(self.tokenize(text))
            evidence = np.zeros(self._size)
            for term in terms:
                if posting := self._posting(term):
                    documents, gains = posting
                    evidence[documents] += worth(term) * gains
            if evidence.any():
                yield weight, evidence, len(terms)

    def _posting(self, term: str) -> _Posting | None:
        if term in self._postings:
            return self._postings[term]
        for short in _short_forms(term):
            if short in self._core:
                documents, gains = self._postings[short]
                return documents, _SHORT_FORM_WEIGHT * gains
        return None


class _Statistics(BM25Okapi):  # type: ignore[misc]
    """BM25 with Lucene's IDF. Okapi's is zero or negative for a true match among one or two documents."""

    def _calc_idf(self, nd: dict[str, int]) -> None:
        self.idf = {term: _idf(self.corpus_size, count) for term, count in nd.items()}


def _idf(documents: int, containing: int) -> float:
    return math.log(1 + (documents - containing + 0.5) / (containing + 0.5))


def _gains(bm25: _Statistics, generic: set[str]) -> _Gains:
    """Invert the statistics, since `get_scores` visits every document for every term."""
    # In units of one term that only one document has, scores mean the same at any catalogue size.
    unit = _idf(bm25.corpus_size, 1)
    gains: _Gains = {}
    for document, (counts, length) in enumerate(zip(bm25.doc_freqs, bm25.doc_len, strict=True)):
        saturation = bm25.k1 * (1 - bm25.b + bm25.b * length / bm25.avgdl)
        for term, count in counts.items():
            rarity = bm25.idf[term] / unit * (_GENERIC_WEIGHT if term in generic else 1)
            gains.setdefault(term, {})[document] = rarity * count * (bm25.k1 + 1) / (count + saturation)
    return gains


def _with_short_forms(exact: _Gains, generic: set[str]) -> _Gains:
    """Let each term and its short forms earn part of each other's gains."""
    gains = {term: dict(gain) for term, gain in exact.items()}

    def lend(lender: str, borrower: str) -> None:
        if borrower not in generic:
            borrowed = gains.setdefault(borrower, {})
            for document, gain in exact.get(lender, {}).items():
                borrowed[document] = max(borrowed.get(document, 0), _SHORT_FORM_WEIGHT * gain)

    for term in exact:
        for short in _short_forms(term):
            lend(term, short)
            lend(short, term)
    return gains


def _short_forms(term: str) -> list[str]:
    """Return the prefixes that could stand for a term, longest first."""
    return [term[:end] for end in range(min(len(term) - 1, _LONGEST_SHORT_FORM), _SHORTEST_FORM - 1, -1)]
