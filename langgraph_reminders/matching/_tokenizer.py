"""Text to index terms, in any script."""

import re
import threading
import unicodedata
from collections.abc import Iterable, Iterator, Set
from functools import cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

from langgraph_reminders.matching._stop_words import stop_words_of
from langgraph_reminders.matching._unicode import normalize

# Scripts that put no spaces between words, or glue particles to them: Thai, Lao, Myanmar, Khmer,
# kana, Han and Hangul.
_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af]+)"
)
_HIRAGANA = re.compile("[\u3040-\u309f]+")
# Marks that writers often leave out: accents on Latin and Greek letters, the dots of Cyrillic yo, and
# Hebrew and Arabic vowel points. Elsewhere, as in Devanagari or kana, a mark makes another word.
_OPTIONAL_MARKS = re.compile(
    "(?<=[a-z\u03b1-\u03c9\u0435])[\u0300-\u036f]+|[\u0591-\u05c7\u064b-\u0652]",
)
# Letters with a stroke or a ligature, which Unicode does not decompose.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
# Finds the parts of `parseHTMLPage2` in its shape, `aaaaaAAAAAaaa0`. `PDFs` stays whole.
_PART = re.compile(r"A{2,}a(?!a)|A+(?!a)|A?a+|0+")
_ASCII_WORD = re.compile("[A-Za-z0-9]+")
# Snowball leaves the plural of a word without vowels alone, as in "pdfs" and "llms".
_ACRONYM_PLURAL = re.compile("[b-df-hj-np-tv-xz]{3,}s")

# Snowball stemmers keep the current word in their own state.
_STEMMER_LOCK = threading.Lock()


class Word(NamedTuple):
    """The terms of one word."""

    whole: str
    others: list[str]
    """Its parts, as in `camelCase`, or its stem with accents."""

    def is_among(self, terms: Set[str]) -> bool:
        return self.whole in terms or (bool(self.others) and terms >= set(self.others))


class Tokenizer:
    """Splits, folds and stems text the same way for documents and queries. Thread-safe."""

    def __init__(self, language: str | None, stop_words: Iterable[str] | None = None) -> None:
        if language is not None:
            _stemmer(language)
        words = stop_words_of(language) if stop_words is None else stop_words
        self._language = language
        self._stop_words = frozenset(_fold(word.casefold()) for word in words)

    def __call__(self, text: str) -> list[str]:
        """Return the terms of `text`, in order and with repeats."""
        return [term for word in _words(text) for term in self._terms(word)]

    def words(self, phrase: str) -> list[Word]:
        """Return the words of a phrase, stop words aside."""
        words = []
        for written in _words(phrase):
            forms = list(self._terms(written))
            if _UNSPACED.match(written):
                # Every second pair straddles two words, which a text may have apart.
                words += [Word(pair, []) for pair in dict.fromkeys([*forms[::2], forms[-1]])]
            elif forms:
                words.append(Word(forms[0], forms[1:]))
        return words

    def _terms(self, word: str) -> Iterator[str]:
        if _UNSPACED.match(word):
            yield from _bigrams(word)
            return
        for part in map(str.casefold, _parts(word)):
            if (plain := _fold(part)) in self._stop_words:
                continue
            yield (stem := _stem(plain, self._language))
            # A stemmer needs the accents to know a suffix, but people also type without them.
            if plain != part and (accented := _fold(_stem(part, self._language))) != stem:
                yield accented


def _words(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text)
    # `\w` would cut Hindi and Thai words at every vowel sign, so this goes by Unicode category.
    letters = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in normalize("NFKC", text))
    runs = chain.from_iterable(map(_UNSPACED.split, letters.split()))
    # A run of marks alone is what remains of an emoji.
    return [run for run in runs if any(map(str.isalnum, run))]


def _parts(word: str) -> list[str]:
    """Split camelCase and digits, and keep the whole too, so that `GitHub` still matches `github`."""
    if word.isalpha() and word[1:].islower():
        return [word]
    shape = "".join("A" if char.isupper() else "0" if char.isdigit() else "a" for char in word)
    parts = [word[slice(*found.span())] for found in _PART.finditer(shape)]
    if len(parts) == 1:
        return parts
    # Stray letters and digits would make `s3` match `mp3`, and a commit hash match anything.
    return [word, *(part for part in parts if len(part) > 1 and not part.isdigit())]


def _bigrams(run: str) -> list[str]:
    pairs = [first + second for first, second in pairwise(run)] or [run]
    # Beside kanji or katakana, hiragana spells particles and endings: Japanese stop words.
    return [pair for pair in pairs if not _HIRAGANA.fullmatch(pair)] or pairs


def _fold(word: str) -> str:
    if word.isascii():
        return word
    bare = _OPTIONAL_MARKS.sub("", normalize("NFD", word))
    return normalize("NFC", bare).translate(_PLAIN_LETTERS)


def _stem(word: str, language: str | None) -> str:
    if language is None:
        return word
    if _ACRONYM_PLURAL.fullmatch(word):
        return word[:-1]
    with _STEMMER_LOCK:
        return str(_stemmer(language).stemWord(word))


@cache
def _stemmer(language: str) -> Any:
    import Stemmer

    if language not in Stemmer.algorithms():
        known = ", ".join(Stemmer.algorithms())
        raise ValueError(f"language={language!r} has no stemmer. Use None for no stemming, or one of: {known}.")
    return Stemmer.Stemmer(language, maxCacheSize=0)
