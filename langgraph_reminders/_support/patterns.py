"""Compiling the regular expressions that the catalogue is given, with bounds on those that come from data."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from math import prod
from time import thread_time

import regex

MAX_SIZE = 20_000
SEARCH_SECONDS = 0.1
BOUNDARY_SECONDS = 0.5

_ESCAPE = re.compile(r"\\.", re.DOTALL)
# Recursion could use up the memory, and comments or verbose mode could hide a count from `_size`.
_EXTENSION = re.compile(r"\(\?(?![:=!>(<]|P[<=]|[aimsu-]+[:)]).?")
_REPEAT = re.compile(r"(?<=([)}]))\+|(?:(?<=([)}]))|)\{0*(\d{1,9})")


@dataclass
class _Allowance:
    left: float


_size_allowed: ContextVar[_Allowance | None] = ContextVar("langgraph_reminders_regex_size", default=None)
_time_allowed: ContextVar[_Allowance] = ContextVar("langgraph_reminders_regex_time")


class TimedPattern:
    """A pattern whose search raises `TimeoutError` rather than run on."""

    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        self.flags = flags
        self._compiled = regex.compile(pattern, flags | regex.VERSION0, cache_pattern=False)

    def __repr__(self) -> str:
        return f"regex({self.pattern!r}{', ignore_case=true' if self.flags else ''})"

    def search(self, text: str) -> object:
        with spending_time(self):
            try:
                # The timeout counts the whole process's CPU time, so other threads must not run meanwhile.
                return self._compiled.search(text, timeout=SEARCH_SECONDS, concurrent=False)
            except TimeoutError:
                raise TimeoutError(f"{self!r:.80} timed out. Nested repeats are the usual cause.") from None


Pattern = re.Pattern[str] | TimedPattern
PATTERNS = (re.Pattern, TimedPattern)


@contextmanager
def bounded_patterns() -> Iterator[None]:
    """Make each pattern that is compiled inside a `TimedPattern`, and limit their size in all."""
    token = _size_allowed.set(_Allowance(MAX_SIZE))
    try:
        yield
    finally:
        _size_allowed.reset(token)


def is_from_data() -> bool:
    """Return whether what is being declared comes from text that the application doesn't trust."""
    return _size_allowed.get() is not None


def renew_search_time() -> None:
    """Start a boundary. Its tests from data share one allowance, so that many slow ones are no worse than a few."""
    _time_allowed.set(_Allowance(BOUNDARY_SECONDS))


@contextmanager
def spending_time(test: object) -> Iterator[None]:
    """Run a test from data on this boundary's allowance, or raise if that is used up. Uses may nest."""
    allowed = _time_allowed.get(_Allowance(BOUNDARY_SECONDS))
    if allowed.left <= 0:
        raise TimeoutError(f"{test!r:.80} was not tried: other conditions used up this boundary's time.")
    most_left = allowed.left
    ends = thread_time() + allowed.left
    try:
        yield
    except TimeoutError:
        # On a busy machine a search times out having had little of the CPU, and it has held up the run all the same.
        most_left -= SEARCH_SECONDS
        raise
    finally:
        allowed.left = min(most_left, ends - thread_time())


def compiled(pattern: str | Pattern, flags: int = 0) -> Pattern:
    if not isinstance(pattern, str):
        return pattern
    try:
        if (allowed := _size_allowed.get()) is None:
            return re.compile(pattern, flags)
        plain = _ESCAPE.sub("_", pattern)
        if found := _EXTENSION.search(plain):
            raise ValueError(f"{pattern!r:.80} has {found[0]!r}. Recursion, comments and that flag are not allowed.")
        if (size := len(pattern) if len(pattern) > allowed.left else _size(plain)) > allowed.left:
            raise ValueError(
                f"{pattern!r:.80} is too large. With their repeats written out, a text's patterns may have "
                f"{MAX_SIZE:,} characters in all. Use smaller counts, and repeat fewer groups."
            )
        allowed.left -= size
        return TimedPattern(pattern, flags)
    except (re.error, regex.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern!r:.80} is not a valid regular expression: {error}.") from None


def _size(pattern: str) -> int:
    """Bound what `regex` builds: it writes out the least count of each repeat. Any groups are taken to be nested."""
    repeats = [(bool(plus or group), int(count or 1)) for plus, group, count in _REPEAT.findall(pattern)]
    weight = 1 + len(pattern) // 100  # What is repeated may be a long set.
    flat = len(pattern) + weight * sum(count for of_group, count in repeats if not of_group)
    return flat * prod(count + 1 for of_group, count in repeats if of_group)
