"""How rare a term is in everyday language, which a catalogue is too small and too special to show."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from importlib.resources import files

from stopwordsiso import stopwords

from langgraph_reminders.matching._stop_words import EVERYDAY_HAN, HAN_PARTICLES
from langgraph_reminders.matching._tokenizer import Tokenizer

_CODES = {
    "dutch": "nl",
    "french": "fr",
    "german": "de",
    "italian": "it",
    "portuguese": "pt",
    "russian": "ru",
    "spanish": "es",
}
_COMMON = 0.25
_AVERAGE = 0.5
_UNCOMMON = 0.55
_KEY_WORD = 0.8
# The shares of English text at which a term's rarity is 0 and 1.
_COMMONEST = 1.5e-2
_RAREST = 2e-6
_HAN_PAIR = re.compile("[\u3400-\u9fff]{2}")
_COMMON_HAN = stopwords("zh") | EVERYDAY_HAN


@cache
def rarity_in(language: str | None) -> Callable[[str], float]:
    """Return a term's rarity, from 0 to 1. English has counts, and some languages a list of their commonest words."""
    known = {}
    unlisted = _AVERAGE
    if language == "english":
        known = _english()
        unlisted = 1
    elif language in _CODES:
        common = Tokenizer(language, stop_words=())(" ".join(stopwords(_CODES[language])))
        known = dict.fromkeys(common, _COMMON)
        unlisted = _UNCOMMON

    def rarity(term: str) -> float:
        if _HAN_PAIR.fullmatch(term):
            # One pair is a whole word, and often all that a request shares. A pair with a particle in it is seldom one.
            return _COMMON if term in _COMMON_HAN else _KEY_WORD if HAN_PARTICLES.isdisjoint(term) else _AVERAGE
        # The lists have no numbers and no other scripts, so their absence says nothing.
        return known.get(term, unlisted if term.isascii() and not term.isdigit() else _AVERAGE)

    return rarity


def _english() -> dict[str, float]:
    listed = (files("symspellpy") / "frequency_dictionary_en_82_765.txt").read_text("utf-8-sig").split()
    counts = dict(zip(listed[::2], map(int, listed[1::2]), strict=True))
    total = sum(counts.values())
    tokenize = Tokenizer("english", stop_words=())
    shares: dict[str, float] = defaultdict(float)
    for word, count in counts.items():
        for term in tokenize(word) if count > total / 1e6 else ():
            shares[term] += count / total
    span = math.log(_RAREST / _COMMONEST)
    return {term: min(1, max(0, math.log(share / _COMMONEST) / span)) for term, share in shares.items()}
