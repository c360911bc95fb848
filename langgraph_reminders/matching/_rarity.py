"""How rare a term is in everyday language, which a catalogue is too small and too special to show."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import cache

from langgraph_reminders.matching._tokenizer import Tokenizer

_CODES = {
    "dutch": "nl",
    "english": "en",
    "french": "fr",
    "german": "de",
    "italian": "it",
    "portuguese": "pt",
    "russian": "ru",
    "spanish": "es",
}
_AVERAGE = 0.5


@cache
def rarity_in(language: str | None) -> Callable[[str], float]:
    """Return a term's rarity: 0 if one word in a hundred has it, rising evenly to 1 at one in a million."""
    if language not in _CODES:
        return lambda term: _AVERAGE
    from wordfreq import get_frequency_dict

    tokenize = Tokenizer(language, stop_words=())
    shares: dict[str, float] = defaultdict(float)
    for word, share in get_frequency_dict(_CODES[language], "small").items():  # Those above one in a million.
        for term in tokenize(word):
            shares[term] += share

    def rarity(term: str) -> float:
        if term in shares:
            return max(0, math.log(shares[term] / 1e-2) / math.log(1e-6 / 1e-2))
        # The list has no numbers and no other scripts, so their absence says nothing.
        return 1 if term.isascii() and not term.isdigit() else _AVERAGE

    return rarity
