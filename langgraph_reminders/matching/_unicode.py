"""Unicode normalisation in linear time."""

import re
import unicodedata
from typing import Literal

# A piece ends after 30 marks or symbols in a row, which no word has (UAX #15, "Stream-Safe Text Format").
# The two half-width voicing signs are the only letters that decompose to a mark.
_PIECE = re.compile(r".*?(?:(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){30}|\Z)", re.DOTALL)


def normalize(form: Literal["NFC", "NFD", "NFKC"], text: str) -> str:
    """Normalise piece by piece, because Python sorts a run of combining marks in quadratic time."""
    return "".join(unicodedata.normalize(form, piece) for piece in _PIECE.findall(text))
