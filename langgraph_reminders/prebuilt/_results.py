"""What the detectors make of tool results: which are the same, which are failures, and which came together."""

import re
from collections.abc import Callable, Sequence

from langgraph_reminders import ReminderContext, ToolOutcome, fingerprint
from langgraph_reminders.prebuilt._build import on_outcome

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
_EXIT_1 = re.compile(r"(?:exit|return)\D{0,20}1")
_SEARCH = re.compile(r"(?:grep|search)\b|\b(?:rg|ag|ack|find(?:str)?|fd|locate|which|command -v|pidof|lsof)\b")
_MAX_WRAPPING = 2000


def on_batch(
    function: Callable[[ReminderContext, Sequence[ToolOutcome]], None],
) -> Callable[[ReminderContext], None]:
    """Return an observer that calls `function` once for the batch. Older outcomes, if any are new, come singly."""

    @on_outcome
    def observe(ctx: ReminderContext, outcome: ToolOutcome) -> None:
        if not any(other is outcome for other in ctx.batch):
            function(ctx, [outcome])
        elif outcome is ctx.batch[-1]:
            function(ctx, ctx.batch)

    return observe


def exchange_mark(outcome: ToolOutcome) -> str:
    """Fingerprint a call and its result, images included. Durations and timestamps count only if they stand alone."""
    content, timeless = outcome.message.content, _without_times(outcome.text)
    blocks = content if isinstance(content, list) else []
    media = [block for block in blocks if isinstance(block, dict) and block.get("type") != "text"]
    text = timeless if re.search(r"\w\w", timeless) else outcome.text
    return fingerprint(outcome.name, outcome.input, outcome.state, text, *media)


def _without_times(text: str) -> str:
    has_fields = any(map(text.lower().__contains__, _TIME_KEYS))
    return _TIME.sub("", _TIME_FIELD.sub("", text) if has_fields else text)


def is_failure(outcome: ToolOutcome) -> bool:
    """Return whether a tool ran and failed. Exit code 1 with no output is how a search says that it found nothing."""
    return outcome.state == "output-error" and outcome.executed and not _found_nothing(outcome)


def _found_nothing(outcome: ToolOutcome) -> bool:
    command = outcome.input.get("command") or outcome.input.get("cmd")  # A call that names none may be a search.
    if len(outcome.text) > _MAX_WRAPPING or (command and not _SEARCH.search(str(command))):
        return False
    text, artifact = _without_times(outcome.text).lower(), outcome.artifact
    code = artifact.get("exit_code") if isinstance(artifact, dict) else getattr(artifact, "exit_code", None)
    return bool((code == 1 or _EXIT_1.search(text)) and _WRAPPING.fullmatch(text))
