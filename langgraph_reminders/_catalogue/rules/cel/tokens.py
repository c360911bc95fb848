"""The tokens of an expression, and the values of its literals."""

import re
from math import isinf
from typing import NamedTuple

from langgraph_reminders._catalogue.rules.cel.values import INTS, UINTS, Unsigned

_TOKEN = re.compile(
    r"""(?P<space> [ \t\n\r\f]+ | //[^\n]*)
    | (?P<text>
        [bB]?[rR](?:"{3}.*?"{3} | '{3}.*?'{3} | "[^"\n\r]*" | '[^'\n\r]*')
        | [bB]?(?:"{3}(?:\\.|[^\\])*?"{3} | '{3}(?:\\.|[^\\])*?'{3}
                  | "(?:\\.|[^\\"\n\r])*" | '(?:\\.|[^\\'\n\r])*'))
    | (?P<double> \d*\.\d+(?:[eE][+-]?\d+)? | \d+[eE][+-]?\d+)
    | (?P<int> (?:0x[0-9a-fA-F]+ | \d+)[uU]?)
    | (?P<word> [A-Za-z_]\w*)
    | (?P<symbol> [=!<>]= | && | \|\| | .)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ESCAPE = re.compile(r"(\\(?:[0-3][0-7]{2}|[xX][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.))", re.DOTALL)
_ESCAPED = dict(zip("abfnrtv\\?\"'`", "\a\b\f\n\r\t\v\\?\"'`", strict=True))


class Token(NamedTuple):
    kind: str
    text: str
    start: int


def tokens_of(source: str) -> list[Token]:
    """Return the tokens, and a last one of the kind `"end"`."""
    found = (Token(match.lastgroup or "", match[0], match.start()) for match in _TOKEN.finditer(source))
    return [*(token for token in found if token.kind != "space"), Token("end", "", len(source))]


def number_of(token: Token, sign: int) -> int | float:
    """The sign is read with the digits, because the lowest int has no positive twin."""
    if token.kind == "double":
        if isinf(float(token.text)):
            raise ValueError(f"{token.text:.40} is out of range")
        return sign * float(token.text)
    digits = token.text.rstrip("uU")
    is_unsigned = digits != token.text
    number = sign * int(digits, 16 if "x" in digits else 10)
    if number not in (UINTS if is_unsigned else INTS):
        raise ValueError(f"{token.text:.40} is out of range")
    return Unsigned(number) if is_unsigned else number


def text_of(token: Token) -> str | bytes:
    quoted = token.text.lstrip("bBrR")
    prefix = token.text.removesuffix(quoted).lower()
    quotes = 3 if quoted.startswith(('"""', "'''")) else 1
    body = quoted[quotes:-quotes]
    is_bytes = "b" in prefix
    if "r" in prefix:
        return body.encode() if is_bytes else body
    # Splitting leaves plain text at the even places, and escapes at the odd ones.
    parts = enumerate(_ESCAPE.split(body))
    encoded = b"".join(_unescaped(part, is_bytes) if place % 2 else part.encode() for place, part in parts)
    return encoded if is_bytes else encoded.decode()


def _unescaped(escape: str, is_bytes: bool) -> bytes:
    letter = escape[1]
    if letter in _ESCAPED:
        return _ESCAPED[letter].encode()
    if len(escape) == 2 or (is_bytes and letter in "uU"):
        raise ValueError(f'{escape} is no escape. Double the backslash, or write a raw string such as r"\\d+"')
    code = int(escape[1:], 8) if letter.isdigit() else int(escape[2:], 16)
    if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise ValueError(f"{escape} is no character")
    return bytes([code]) if is_bytes else chr(code).encode()
