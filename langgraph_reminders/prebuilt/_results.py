"""What the detectors make of tool results: which are the same, which are failures, and which came together."""

import re
from collections.abc import Collection

from langgraph_reminders import ToolOutcome, fingerprint
from langgraph_reminders._catalogue.shell.checks import is_check, reports_failure
from langgraph_reminders._catalogue.shell.commands import name_of
from langgraph_reminders._compat.deepagents import SUBAGENT_TOOL
from langgraph_reminders.predicates._toolset import Toolset

KEY_LENGTH = 8
ROW_BYTES = KEY_LENGTH + 3
"""The size of a table's row that holds one digit."""

# It starts with a digit, so that the search can skip all other characters.
_TIME = re.compile(
    r"""
    [0-9] (?<![\w.][0-9]) (?:
        # 2030-01-15T09:30:00.5 or 09:30:00
        (?: \d{3}-\d\d-\d\d [T ] \d\d:\d\d (?::\d\d)? | \d?:\d\d:\d\d ) (?:[.,]\d+)?
        # 0.42s, 12 ms or 1m 30s
      | \d*+ (?: [hm]\ ?\d++ ){0,2} (?:\.\d++)? \ ? (?i: [mnuµ]?s | (?:milli)?sec(?:ond)?s? | min(?:ute)?s? ) \b
    )""",
    re.VERBOSE,
)
# "duration_ms": 12
_TIME_KEYS = ("duration", "elapsed", "latency", "took", "time", "ed_at")
_TIME_FIELD = re.compile(
    rf"""(?: {"|".join(_TIME_KEYS)} ) (?:stamp)? (?: _?(?:m?s|secs?|seconds) )?
    ["']? \ ?[:=]\ ? \d+ (?:\.\d+)? (?! [\w:-] | \.\d | \ [a-z] )""",
    re.VERBOSE | re.IGNORECASE,
)
# Shell tools wrap a command's output in tags, JSON or a sentence. These are the words of the wrapping.
_WRAPPING = re.compile(
    r"(?:(?<![\d-])1|error:? (?=command|exit)|exit(?:ed)?|return(?:ed)?|code|status|non|zero|command|process"
    r"|finished|failed with|with|no|empty|output|stdout|stderr|wall|time|null|none|[\W_])*+"
)
_EXIT_1 = re.compile(r"(?:exit|return)[^\d\n-]{0,20}1(?!\d)", re.IGNORECASE)
_COMPLAINT = re.compile(r"(?:^(?:\[stderr\] )?|\\n|<output>|\")(?:/[\w/]{1,40}/)?(\w+): ", re.MULTILINE)
# Arguments in which a model explains a call. To a tool that stores what it is given, they are the content.
_REMARK = re.compile(r"notes?|comment|description|explanation|justification|rationale|reason(?:ing)?|thought")
_STORING = re.compile(r"add|append|create|insert|log|post|record|remember|reply|save|send|set|store|think|update|write")
_MAX_WRAPPING = 2000
_EDGE = 200
_ANY_SHELL = Toolset(shell=None)


def key_of(value: object) -> str:
    """Return a value's key in a table. It is short, since the ledger is stored at every step."""
    return fingerprint(value)[:KEY_LENGTH]


def exchange_mark(outcome: ToolOutcome, ignoring: Collection[str] = ()) -> str:
    """Fingerprint a call and its result, images included. Durations and timestamps count only if they stand alone."""
    content = outcome.message.content
    timeless = without_times(outcome.text)
    blocks = content if isinstance(content, list) else []
    media = [block for block in blocks if isinstance(block, dict) and block.get("type") != "text"]
    text = timeless if re.search(r"\w\w", timeless) else outcome.text
    arguments = {key: value for key, value in outcome.input.items() if key not in ignoring}
    return fingerprint(outcome.name, arguments, outcome.state, text, *media)


def remarks_in(outcome: ToolOutcome, may_store: bool = True) -> Collection[str]:
    """Return the arguments that only explain a call."""
    remarks = set(filter(_REMARK.fullmatch, outcome.input))
    if not remarks or outcome.name == SUBAGENT_TOOL:  # A subagent's `description` is its whole task.
        return ()
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+", outcome.name)}
    return () if may_store and (words & remarks or any(map(_STORING.fullmatch, words))) else remarks


def call_of(outcome: ToolOutcome) -> object:
    """Return what was asked for, whatever came of it."""
    remarks = remarks_in(outcome)
    return [outcome.name, {key: value for key, value in outcome.input.items() if key not in remarks}]


def without_times(text: str) -> str:
    has_fields = any(map(text.lower().__contains__, _TIME_KEYS))
    return _TIME.sub("", _TIME_FIELD.sub("", text) if has_fields else text)


def is_failure(outcome: ToolOutcome) -> bool:
    """Return whether a tool ran and failed. From a command such as `grep` or `diff`, exit code 1 is an answer."""
    if not outcome.executed:
        return False
    if outcome.state == "output-error" and not _is_answer(outcome):
        return True
    return _hides_a_failed_check(outcome)


def _hides_a_failed_check(outcome: ToolOutcome) -> bool:
    """A script's exit code is that of its last command, as in `pytest | tail` and `pytest || true`."""
    earlier = _ANY_SHELL.script(outcome)[:-1]
    return any(is_check(words) for step in earlier for words in step.commands) and reports_failure(outcome.text)


def _is_answer(outcome: ToolOutcome) -> bool:
    text = outcome.text
    artifact = outcome.artifact
    code = artifact.get("exit_code") if isinstance(artifact, dict) else getattr(artifact, "exit_code", None)
    if not (code == 1 if code is not None else _EXIT_1.search(f"{text[:_EDGE]}\n{text[-_EDGE:]}")):
        return False
    steps = _ANY_SHELL.script(outcome)
    answers = [bool(step.program and step.program.answers) for step in steps]
    if len(text) <= _MAX_WRAPPING and _WRAPPING.fullmatch(without_times(text).lower()):
        return any(answers) or not steps  # A call that names no command may be a search.
    if not (answers and answers[-1] and all(step.program for step in steps)):
        return False
    # With output, the code may be that of an earlier command, or of a mistake. Either would complain by name.
    names = {"sh", "bash", "zsh", *(name_of(words[0]) for step in steps for words in step.commands)}
    return names.isdisjoint(_COMPLAINT.findall(text))
