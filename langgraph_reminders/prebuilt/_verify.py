"""An agent that says "done" without checking its changes."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterator
from typing import Annotated, Any, Unpack

from langgraph_reminders import Effects, Predicate, Reminder, ReminderContext, ToolOutcome
from langgraph_reminders._catalogue.shell.effects import merged
from langgraph_reminders._catalogue.shell.programs import CHECKS, is_unknown
from langgraph_reminders._catalogue.shell.shell import Step
from langgraph_reminders._support.arguments import Must, checked, verify
from langgraph_reminders._support.steps import Steps, settled, start
from langgraph_reminders.prebuilt._build import Facts, Options, build, finding
from langgraph_reminders.prebuilt._paths import normalised
from langgraph_reminders.prebuilt._results import is_failure, key_of
from langgraph_reminders.predicates import always, any_of
from langgraph_reminders.predicates._arguments import Tools, name_test
from langgraph_reminders.predicates._commands import command_test, is_command
from langgraph_reminders.predicates._toolset import SHELLS, EffectsOf, Toolset

_UNCHECKED = (
    "You made changes and haven't checked them since. Please call a tool now to run the relevant tests or checks."
)
_FAILED = "{} that you ran after your changes failed. Fix that, or tell the user plainly what still fails."
_TEXTS = {True: _UNCHECKED, "failed": _FAILED.format("The tests or checks"), "erred": _FAILED.format("A command")}
_FILE_TOOLS = ("write_file", "edit_file", "delete")
_SCRATCH_FILES = 20
_is_known_check = command_test(CHECKS)

_NOTES_OR_DATA = re.compile(
    r"(?:\.(?:md|markdown|rst|txt|log|out|csv|tsv|json|jsonl|ndjson|png|jpe?g|pdf|bak|tmp|pyc|diff|patch)"
    r"|(?:^|/)(?:notes|todo|readme|changelog|__pycache__|\.\w+_cache))$",
    re.IGNORECASE,
)
_BUILD_FILE = re.compile(
    r"(?:package|composer|config|requirements|constraints|cmakelists|rc\.)[^/]*(?:json|txt)$", re.I
)
_TOOL_NAME = re.compile(r"\w*_\w*|\S*\*\S*|execute|delete|task")
# A pipe such as `pytest | tail` hides the exit code, but not a test runner's summary.
_FAILING_SUMMARY = re.compile(r"\b[1-9]\d* (?:failed|failing)\b|^(?:FAILED|FAIL)\b", re.MULTILINE)
# A question in the last paragraph, or just ahead of a closing list of choices.
_QUESTION = re.compile(r"[?？؟](?=[\s*_)\"”]|$).*(?:\n\s*(?:[-*•]|\w[.)]) .*)*\Z|？.*\Z")  # noqa: RUF001
_COURTESY = re.compile(r"\b(?:anything|something) else\b", re.IGNORECASE)


def _are_calls(given: Any) -> bool:
    for part in given if isinstance(given, list | tuple) else [given]:
        verify("", part, Tools)
    return not getattr(given, "makes_predicate", False)


_Calls = Annotated[
    Tools | Predicate | Collection[str | Predicate],
    Must("a tool's name, a command, a predicate, or a list of them", object, _are_calls),
]


class _Selection:
    """The calls that `changed=` or `verified=` stands for. A string may be a tool's name or a command."""

    def __init__(self, given: Any) -> None:
        is_list = isinstance(given, Collection) and not isinstance(given, str)
        parts = list(given) if is_list else [given]
        self.predicates = [part for part in parts if isinstance(part, Predicate)]
        self.picks = any_of(*self.predicates) if self.predicates else lambda ctx: False
        self._names = [name_test(part) for part in parts if not isinstance(part, Predicate)]
        texts = (part for part in parts if isinstance(part, str))
        self.commands = [text for text in texts if is_command(text) and not _TOOL_NAME.fullmatch(text)]
        self.runs = command_test(self.commands)

    def names(self, tool: str) -> bool:
        return any(test(tool) for test in self._names)


@checked
def verify_before_finish(
    changed: _Calls = ("write_file", "edit_file", "delete", "task"),
    verified: _Calls = ("execute",),
    *,
    shell: Tools = SHELLS,
    effects: EffectsOf | None = None,
    **options: Unpack[Options],
) -> Reminder:
    """Send the model back when it answers after a change that it has not checked, or whose last check failed.

    Notes and data need no check, and an answer that ends in a question only puts it off. In an agent, it is silent
    if no tool could verify.

    Args:
        changed: The tools, commands or predicates that make a change. With `edit_file` or `write_file`, a change to a
            file through the shell or a patch counts too. A subagent's `task` counts if it used one of the tools.
        verified: Those that check it. In a shell tool, a command that only looks, such as `ls`, is no check.
        shell: The tools that run commands.
        effects: Says what a call to a tool of your own does.
        **options: Those of `reminder()`.
    """
    work = _Work(_Selection(changed), _Selection(verified), name_test(shell), effects)
    # It is always true, and brings along what the user's predicates observe and need.
    theirs = Predicate(any_of(always(), *work.changed.predicates, *work.verified.predicates), label="always()")
    found = finding("a change is unverified, and the agent has a tool to verify it", work.find)
    return build(
        _UNCHECKED,
        {"text": lambda ctx: _TEXTS.get(ctx.facts["unverified"], _UNCHECKED), **options},
        when=theirs if theirs.observers or theirs.needs else None,
        found=Predicate(found, observe=work.watch),  # Here it observes after them.
        expects=Predicate(work.checks) | Predicate(work.verified.picks),
        name="verify-before-finish",
        target="finish",
    )


class _Work:
    """Follows changes and checks. In memory, `unverified` is true after a change, and then false or `"failed"`.

    A command that we don't know may be a check. So its success settles the change, but its failure, `"erred"`, is not
    called that of a test, and overrules no earlier result.
    """

    def __init__(
        self, changed: _Selection, verified: _Selection, is_shell: Callable[[str], object], effects: EffectsOf | None
    ) -> None:
        self.changed, self.verified, self._is_shell = changed, verified, is_shell
        self._follows_files = effects is not None or changed.names("edit_file") or changed.names("write_file")
        self._toolset = Toolset(
            edit=changed.names, shell=lambda name: bool(is_shell(name)) or verified.names(name), effects=effects
        )

    def find(self, ctx: ReminderContext) -> Facts:
        if not ctx.memory.get("unverified") or not self._can_verify(ctx) or _asks_the_user(ctx):
            return None
        return {"unverified": ctx.memory.pop("unverified")}

    def checks(self, ctx: ReminderContext) -> bool:
        return any(event != "change" for one in ctx.batch if one.executed for event in self._events(ctx, one))

    def _can_verify(self, ctx: ReminderContext) -> bool:
        can = self._toolset.is_shell if self.verified.commands else self.verified.names
        return ctx.available_tools is None or bool(self.verified.predicates) or any(map(can, ctx.available_tools))

    def watch(self, ctx: ReminderContext) -> Awaitable[None] | None:
        if ctx.tool_outcome and ctx.tool_outcome.executed:
            return start(self._note(ctx, ctx.tool_outcome))
        if ctx.boundary == "user" and not ctx.memory.get("unverified"):
            ctx.memory.pop("unverified", None)
        return None

    def _note(self, ctx: ReminderContext, outcome: ToolOutcome) -> Steps[None]:
        is_change = yield from settled(self.changed.picks(ctx))
        is_check = yield from settled(self.verified.picks(ctx))
        events = list(self._events(ctx, outcome))
        if is_change and outcome.succeeded:
            events.append("change")
        if is_check:
            events.append("check")
        for event in events:
            if event == "change":
                ctx.memory["unverified"] = True
            elif "unverified" not in ctx.memory:
                continue
            elif not self._has_failed(outcome):
                ctx.memory["unverified"] = False
            elif event == "check" or ctx.memory["unverified"] is True:
                ctx.memory["unverified"] = "failed" if event == "check" else "erred"

    def _events(self, ctx: ReminderContext, outcome: ToolOutcome) -> Iterator[str]:
        """Yield each change, check and unknown command of a call, in order."""
        name, done = outcome.name, self._toolset.done(outcome)
        steps = done if outcome.succeeded else self._toolset.script(outcome)
        is_named = self.changed.names(name) and outcome.succeeded
        has_changed = outcome.delegated is None or any(map(self.changed.names, outcome.delegated))
        if is_named and has_changed and not merged(done).changes:
            yield "change"
        counts_files = is_named or (self._follows_files and name not in _FILE_TOOLS)
        for step, effect in zip(steps, done, strict=True):
            if self.changed.runs(effect) or (counts_files and _changes_code(ctx, effect)):
                yield "change"
            may_check = self.verified.names(name) and not self.changed.runs(step)
            if any(words[-1] in ("--help", "--version", "--collect-only") for words in step.commands):
                continue
            if self.verified.runs(step) or (may_check and _is_known_check(step)):
                # After `pytest; ls missing`, the exit code is that of another command.
                yield "check" if step is steps[-1] or _FAILING_SUMMARY.search(outcome.text) else "unknown"
            elif may_check and any(map(is_unknown, step.commands)):
                yield "unknown" if self._is_shell(name) else "check"
        if self.verified.names(name) and not any(step.commands for step in steps):
            yield "check"

    def _has_failed(self, outcome: ToolOutcome) -> bool:
        is_compound = len(self._toolset.script(outcome)) > 1
        return is_failure(outcome) or (is_compound and bool(_FAILING_SUMMARY.search(outcome.text)))


def _changes_code(ctx: ReminderContext, step: Effects) -> bool:
    """To delete a file that the agent wrote itself, such as a script to reproduce a fault, is only tidying up."""
    if isinstance(step, Step) and step.program and step.program.role in ("edits", "patches") and not step.changes:
        return True  # As in `xargs sed -i`, which names no file.
    written = ctx.memory.get("written", [])
    if step.writes:
        ctx.memory["written"] = list(dict.fromkeys([*written, *map(_mark, step.writes)]))[-_SCRATCH_FILES:]
    paths = [*step.writes, *step.edits, *step.touches, *(path for path in step.deletes if _mark(path) not in written)]
    return any(_BUILD_FILE.search(path[-200:]) or not _NOTES_OR_DATA.search(path[-200:]) for path in paths)


def _mark(path: str) -> str:
    return key_of(normalised(path))


def _asks_the_user(ctx: ReminderContext) -> bool:
    answer = ctx.last_assistant_message.text.strip()[-1000:] if ctx.last_assistant_message else ""
    return bool(_QUESTION.search(answer)) and not _COURTESY.search(answer.rpartition("\n")[2])
