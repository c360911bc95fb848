"""Globs as the authors of rule files write and mean them."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

MAX_LENGTH = 10_000
MAX_PATTERNS = 500
MAX_GLOBSTARS = 4

_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|(?<!\S)#.*""")
_LIST_MARK = re.compile(r"\A\s*[|>][+-]?$|^[ \t]*-(?!\S)", re.MULTILINE)
_ARRAY = re.compile(r"""["']?\[((?:[^\[\]]|\[[^\[\]]*\])*+)\]["']?,?""")


def split_globs(written: str) -> list[str]:
    """Return the globs in a field's text: a YAML list, an array or a line with commas, with or without quotes."""
    if len(written) > MAX_LENGTH:
        raise ValueError(f"its globs take more than {MAX_LENGTH:,} characters")
    text = _LIST_MARK.sub("", _COMMENT.sub(r"\1", written)).strip()
    if text.startswith("[") and "]" not in text:
        raise ValueError("its list of globs has no closing ']'")
    pieces = [""]
    depth = 0
    for character in array[1] if (array := _ARRAY.fullmatch(text)) else text:
        depth = max(0, depth + (character == "{") - (character == "}"))
        if character in ",\n" and not depth:
            pieces.append("")
        else:
            pieces[-1] += character
    if depth:
        raise ValueError("one of its globs has no closing '}'")
    globs = [" ".join(piece.split()).strip("\"'` ").replace("\\\\", "\\") for piece in pieces]
    return [glob for glob in globs if glob not in ("", "null", "~")]


class Globs:
    """A test of a relative path: some glob matches it, and none that starts with `!` does."""

    def __init__(self, globs: Sequence[str]) -> None:
        self._included = list[str]()
        self._excluded = list[str]()
        for pattern in _without_braces(globs):
            (self._excluded if pattern.startswith("!") else self._included).extend(_meanings(pattern.removeprefix("!")))
        if self._excluded and not self._included:
            self._included = ["**"]
        self._endings = tuple(re.split(r"[*?\]\\/]", pattern)[-1] for pattern in self._included)

    def match(self, path: str) -> bool:
        return (
            path.endswith(self._endings)
            and any(matches(pattern, path) for pattern in self._included)
            and not any(matches(pattern, path) for pattern in self._excluded)
        )


def matches(pattern: str, path: str) -> bool:
    """Match a whole path against one strict pattern, which has no braces."""
    # Compiling and matching are slow, and most paths are ruled out by lacking one of the pattern's words.
    return all(word in path for word in _words(pattern)) and _compiled(pattern)(path)


@lru_cache(maxsize=4096)
def _words(pattern: str) -> list[str]:
    return re.findall(r"[\w.-]+", pattern.partition("[")[0])


@lru_cache(maxsize=4096)
def _compiled(pattern: str) -> Callable[[str], bool]:
    from wcmatch import glob

    return glob.compile(pattern, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX).match


def _without_braces(globs: Sequence[str]) -> list[str]:
    import bracex

    patterns: list[str] = []
    for glob in globs:
        tidy = re.sub(
            r"\\(?![][(){},])", "/", re.sub(r" ?, ?", ",", glob)
        )  # A backslash escapes, or is Windows' slash.
        try:
            patterns += bracex.expand(tidy, keep_escapes=True, limit=MAX_PATTERNS)
            if len(patterns) > MAX_PATTERNS:
                raise bracex.ExpansionLimitException
        except (bracex.ExpansionLimitException, RecursionError):
            raise ValueError(f"its globs expand to more than {MAX_PATTERNS} patterns") from None
    return patterns


def _meanings(glob: str) -> Iterator[str]:
    """Yield the strict patterns that a glob stands for."""
    if glob.count("**") > MAX_GLOBSTARS:
        raise ValueError(f"one of its globs has '**' more than {MAX_GLOBSTARS} times")
    pattern = re.sub(r"^(\.?/)+", "", glob).rstrip("/") if "/" in glob.rstrip("/") else f"**/{glob.rstrip('/')}"
    pattern = "**" if glob in (".", "./", "/") else re.sub(r"(?<![^/])\*\*(?=[^/*])", "**/*", pattern)
    # `[id]` is a class of characters, but in a web project it is more often a folder's name.
    for spelling in dict.fromkeys([pattern, re.sub(r"(?<!\\)\[", r"\\[", pattern)]):
        if not glob.endswith("/"):
            yield spelling
        if glob.endswith("/") or "*" not in spelling.rpartition("/")[2]:
            yield f"{spelling}/**"
