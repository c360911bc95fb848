"""Recognising the failures that tools report as text, with a status of success.

A tool reports its own failure at the edges of its result; what stands in the middle is only quoted. So each
pattern here is matched at one place, or on a line of bounded length, and takes linear time.
"""

import json
import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._runtime.words.outcome import ToolOutcome, ToolState
from langgraph_reminders._support.arguments import checked

_WANTED = "regular expressions that don't match empty text"


def _needs_text(pattern: str | re.Pattern[str]) -> str | re.Pattern[str]:
    try:
        matches_anything = re.search(pattern, "")
    except (re.error, OverflowError, RecursionError):
        raise ValueError(_WANTED) from None
    if matches_anything:
        raise ValueError(_WANTED)
    return pattern


_Pattern = Annotated[str | re.Pattern[str], AfterValidator(_needs_text), Field(description=_WANTED)]

_EDGE_LINES = 3
_LINE_LENGTH = 300
_TRACEBACK = "Traceback (most recent call last):"
_LEADING_ERROR = re.compile(
    r"""
    [^\w\s"'{\#/]{0,3} \ ?                                       # A bracket, bold type or an emoji.
    (?: (?i: (?:an\ |tool\ |tool_use_|fatal\ |mcp\ |api\ |http\ )? error \b
            (?! [-./]\w                                          # error.log
              | [*\]]*:\ *(?:none|null|false|0)\W*$
              | \ (?:codes|(?:rate|count|budget|handling|handler|log|logging|report|summary|tracking)s?)\b
            )
        )
      | [\w.]* (?:\wError|Exception) (?: :\ | \(['"\d] )         # KeyError: 'id'
      | (?i:fatal):\ | \{'error':\ (?:['"{]\S[^,]|True|\w+\()     # The last is `str` of a dict.
    )""",
    re.VERBOSE,
)
_EXIT_LINE = re.compile(
    r"""
    [\[(<*]* (?: (?:the\ |error:?\ )? (?:command|process|script|program)\b .*? )?
    (?: exit(?:ed)? (?:\ with)? (?:\ exit)? [\ _-]? (?:code|status) | return[\ _]?code | exited\ with )
    (?: [:*>]*\ * | = ) (-?\d+) (?!\ *\w)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_JSON_KEY = re.compile(r'"(?:error|is_?error|exit_?code|return_?code)"', re.IGNORECASE)
_READING_TOOL = re.compile(
    r"(?<![a-z])(?:(?:read|view|cat|grep|tail|logs)(?![a-z])|(?:read|view|get|open|show|load)_?(?:file|log))"
)
_READING_COMMAND = re.compile(r"(?:cd \S+ && )?(?:cat|head|tail|nl|sed -n|grep|rg|view)(?: [^;&<>\n]*)?")


@checked
def errors_in_text(*patterns: _Pattern) -> Callable[[ToolOutcome], ToolState | None]:
    """Return a `classify_outcome` that also takes a result for an error if one of these patterns is found in it.

    Without it, a result is an error if it starts with `Error`, is a JSON object whose `error` is set, starts or ends
    with a traceback, or gives an exit code other than 0. An exit code of 0 outweighs the rest, and the contents of a
    file that was read don't count. A denial stays a denial.

    Args:
        *patterns: Regular expressions for your own tools' errors, searched for in the whole of every result.

    Example:
        >>> from langgraph_reminders import Reminders
        >>> reminders = Reminders([], classify_outcome=errors_in_text(r"^Declined:"))
    """
    extra = [re.compile(pattern) for pattern in patterns]

    def classify(outcome: ToolOutcome) -> ToolState | None:
        if outcome.succeeded and any(own.search(outcome.text) for own in extra):
            return "output-error"
        return None

    return classify


def reports_failure(outcome: ToolOutcome) -> bool:
    text = outcome.text.strip()
    artifact = outcome.artifact
    if read(artifact, "exit_code") == 0:
        return False
    # A tool that can't read a file says so in a line. Anything longer is the file.
    if "\n" in text and _READING_TOOL.search(outcome.name.lower()):
        return False
    if codes := _exit_codes(text):
        return all(codes)
    if "\n" in text and _READING_COMMAND.fullmatch(str(outcome.input.get("command", "")).strip()):
        return False
    return bool(_LEADING_ERROR.match(text[:_LINE_LENGTH])) or _has_traceback(text) or _is_error_body(text)


def _exit_codes(text: str) -> list[int]:
    """Return the codes nearest to the edges: one further in belongs to the command's output."""
    first = text.split("\n", _EDGE_LINES)
    last = text.rsplit("\n", _EDGE_LINES)[::-1]
    for lines in zip(first[:_EDGE_LINES], last, strict=False):
        if codes := [int(found[1]) for line in lines if (found := _EXIT_LINE.match(line[:_LINE_LENGTH]))]:
            return codes
    return []


def _has_traceback(text: str) -> bool:
    _, header, rest = text.rpartition(f"\n{_TRACEBACK}")
    # A program that crashes prints nothing after the exception's line.
    is_last = bool(header) and sum(line[:1].strip() != "" for line in rest.split("\n")) <= 1
    return is_last or text.startswith(_TRACEBACK)


def _is_error_body(text: str) -> bool:
    if not (text.startswith("{") and _JSON_KEY.search(text)):
        return False
    try:
        body: dict[str, Any] = {key.lower().replace("_", ""): value for key, value in json.loads(text).items()}
    except (ValueError, RecursionError):
        return False
    code = body.get("exitcode", body.get("returncode"))
    return code != 0 if isinstance(code, int) else bool(body.get("error") or body.get("iserror"))
