"""An agent that says "done" without checking its changes."""

import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Annotated, Any, Unpack

from pydantic import PlainValidator

from langgraph_reminders import Effects, Predicate, Reminder, ReminderContext, ToolOutcome
from langgraph_reminders._catalogue.shell.checks import is_check, only_tells, reports_failure
from langgraph_reminders._catalogue.shell.commands import is_unknown
from langgraph_reminders._catalogue.shell.effects import merged
from langgraph_reminders._catalogue.shell.shell import Step
from langgraph_reminders._support.arguments import checked
from langgraph_reminders._support.steps import Steps, settled, start
from langgraph_reminders.prebuilt._build import Facts, Options, build, finding
from langgraph_reminders.prebuilt._results import is_failure
from langgraph_reminders.prebuilt._unchecked import note_files
from langgraph_reminders.predicates import always, any_of
from langgraph_reminders.predicates._arguments import Tools, name_test, names_tools
from langgraph_reminders.predicates._commands import command_test, is_command
from langgraph_reminders.predicates._toolset import SHELLS, EffectsOf, Toolset

_UNCHECKED = (
    "You made changes and haven't checked them since. Unless the user has told you not to, please call a tool now to "
    "run the relevant tests or checks. Otherwise, say that the changes are unchecked."
)
_FAILED = (
    "{} that you ran after your changes failed. Unless the user has told you to stop, fix that. Otherwise, say plainly "
    "what still fails."
)
_TEXTS = {True: _UNCHECKED, "failed": _FAILED.format("The tests or checks"), "erred": _FAILED.format("A command")}
_FILE_TOOLS = ("write_file", "edit_file", "delete")

_TOOL_NAME = re.compile(r"\w*_\w*|\S*\*\S*|delete|task")
# A question in the last paragraph, or just ahead of a closing list of choices.
_QUESTION = re.compile(
    r"(?P<question>[^.!?。？؟\n]*+(?:\.\w[^.!?。？؟\n]*+)*+(?:[?؟](?=[\s*_)\"”]|$)|？))"  # noqa: RUF001
    r".*(?P<choices>(?:\n\s*(?:[-*•]|\w[.)]) .*)*)\Z"
)
_OFFER = re.compile(r"\b(?:shall I|(?:like|want|need) me to|else|next|you think)\b|^\W*should I\b(?!.* or )", re.I)
_OPEN_QUESTION = re.compile(r"^\W*(?:what|where|when|who|how|(?:can|could) you)\b|\b(?:which|or)\b", re.I)


def _calls(given: object) -> object:
    parts = given if isinstance(given, list | tuple) else [given]
    if getattr(given, "makes_predicate", False) or not all(map(names_tools, parts)):
        raise ValueError("a tool's name, a command, a predicate, or a list of them")
    return given


_Calls = Annotated[Tools | Predicate | Collection[str | Predicate], PlainValidator(_calls)]


def _is_tool_name(text: str) -> bool:
    return text in SHELLS or _TOOL_NAME.fullmatch(text) is not None


class _Selection:
    """The calls that `changed=` or `verified=` stands for. A string may be a tool's name or a command."""

    def __init__(self, given: Any) -> None:
        is_list = isinstance(given, Collection) and not isinstance(given, str)
        parts = list(given) if is_list else [given]
        self.predicates = [part for part in parts if isinstance(part, Predicate)]
        self.picks = any_of(*self.predicates) if self.predicates else lambda ctx: False
        self._names = [name_test(part) for part in parts if not isinstance(part, Predicate)]
        texts = (part for part in parts if isinstance(part, str))
        self.commands = [text for text in texts if is_command(text) and not _is_tool_name(text)]
        self.runs = command_test(self.commands)

    def names(self, tool: str) -> bool:
        return any(test(tool) for test in self._names)


@checked
def verify_before_finish(
    changed: _Calls = ("write_file", "edit_file", "delete", "task"),
    verified: _Calls = SHELLS,
    *,
    shell: Tools = SHELLS,
    effects: EffectsOf | None = None,
    **options: Unpack[Options],
) -> Reminder:
    """Send the model back when it answers after a change that it has not checked, or whose last check failed.

    It speaks only in the turn that made the change. Notes and data need no check, and nor does an answer that asks the
    user for something. In an agent, it is silent if no tool could verify.

    Args:
        changed: The tools, commands or predicates that make a change. With `edit_file` or `write_file`, a change to a
            file through the shell or a patch counts too. A subagent's `task` counts if it used one of the tools.
        verified: Those that check it. A shell tool stands for the known checks in it, such as `pytest` or `tsc`.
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
    """Follows the changes and checks of one turn.

    In memory, `unverified` is true after a change. After a check it is false, or `"failed"`, or `"erred"` if the script
    failed and the fault may be another command's, as in `pytest; ls missing`. `note_files` explains the rest.
    """

    def __init__(
        self, changed: _Selection, verified: _Selection, is_shell: Callable[[str], object], effects: EffectsOf | None
    ) -> None:
        self.changed = changed
        self.verified = verified
        self._is_shell = is_shell
        self._follows_files = effects is not None or changed.names("edit_file") or changed.names("write_file")
        self._toolset = Toolset(
            edit=changed.names, shell=lambda name: bool(is_shell(name)) or verified.names(name), effects=effects
        )

    def find(self, ctx: ReminderContext) -> Facts:
        owed = True if ctx.memory.get("drafts") else ctx.memory.get("unverified")
        if not owed or not self._can_verify(ctx) or _asks_the_user(ctx):
            return None
        _forget(ctx)
        return {"unverified": owed}

    def checks(self, ctx: ReminderContext) -> bool:
        for outcome in (outcome for outcome in ctx.batch if outcome.executed):
            steps = self._steps(outcome)
            if self._is_checking_tool(outcome, steps) or any(self._is_check(outcome.name, step) for step in steps):
                return True
        return False

    def _can_verify(self, ctx: ReminderContext) -> bool:
        can = self._toolset.is_shell if self.verified.commands else self.verified.names
        return ctx.available_tools is None or bool(self.verified.predicates) or any(map(can, ctx.available_tools))

    def watch(self, ctx: ReminderContext) -> Awaitable[None] | None:
        if ctx.tool_outcome and ctx.tool_outcome.executed:
            return start(self._note(ctx, ctx.tool_outcome))
        if ctx.boundary == "user":  # The user may have said "Stop", or moved on.
            _forget(ctx)
        return None

    def _note(self, ctx: ReminderContext, outcome: ToolOutcome) -> Steps[None]:
        is_change = yield from settled(self.changed.picks(ctx))
        is_picked = yield from settled(self.verified.picks(ctx))
        self._note_steps(ctx, outcome)
        if is_change and outcome.succeeded:
            ctx.memory["unverified"] = True
        if is_picked:
            self._note_check(ctx, outcome, is_last=True)

    def _note_steps(self, ctx: ReminderContext, outcome: ToolOutcome) -> None:
        name = outcome.name
        steps = self._steps(outcome)
        done = self._toolset.done(outcome)
        is_named = self.changed.names(name) and outcome.succeeded
        has_changed = outcome.delegated is None or any(map(self.changed.names, outcome.delegated))
        if is_named and has_changed and not merged(done).changes:
            ctx.memory["unverified"] = True
        counts_files = is_named or (self._follows_files and name not in _FILE_TOOLS)
        for step, effect in zip(steps, done, strict=True):
            if self.changed.runs(effect):
                ctx.memory["unverified"] = True
            if counts_files:
                note_files(ctx.memory, outcome, effect)
            if self._is_check(name, step):
                self._note_check(ctx, outcome, is_last=step is steps[-1])
        if self._is_checking_tool(outcome, steps):
            self._note_check(ctx, outcome, is_last=True)

    def _note_check(self, ctx: ReminderContext, outcome: ToolOutcome, *, is_last: bool) -> None:
        """The call's exit code is the check's only if that is its last command."""
        has_drafts = bool(ctx.memory.pop("drafts", None))
        if has_drafts or "unverified" in ctx.memory:
            ctx.memory["unverified"] = self._verdict(outcome, is_last=is_last)

    def _verdict(self, outcome: ToolOutcome, *, is_last: bool) -> str | bool:
        # `is_failure` reads the output of known checks alone, and this may be one of the user's.
        is_compound = len(self._toolset.script(outcome)) > 1
        if is_compound and (not is_last or self.verified.predicates) and reports_failure(outcome.text):
            return "failed"
        if not is_failure(outcome):
            return False
        return "failed" if is_last else "erred"

    def _steps(self, outcome: ToolOutcome) -> Sequence[Effects]:
        return self._toolset.steps(outcome) if outcome.succeeded else self._toolset.script(outcome)

    def _is_checking_tool(self, outcome: ToolOutcome, steps: Sequence[Effects]) -> bool:
        """Return whether a call with no command to read is a check, as one to `run_tests` is."""
        if not self.verified.names(outcome.name) or any(isinstance(step, Step) or step.commands for step in steps):
            return False
        return outcome.succeeded or not self._is_shell(outcome.name)  # A shell refuses a call that lacks its command.

    def _is_check(self, tool: str, step: Effects) -> bool:
        if not step.commands or any(map(only_tells, step.commands)):
            return False
        if self.verified.runs(step):
            return True
        if not self.verified.names(tool) or self.changed.runs(step):
            return False
        # A tool such as `run_tests` checks, whatever command it is given.
        return any(map(is_check if self._is_shell(tool) else is_unknown, step.commands))


def _forget(ctx: ReminderContext) -> None:
    ctx.memory.pop("unverified", None)
    ctx.memory.pop("drafts", None)


def _asks_the_user(ctx: ReminderContext) -> bool:
    """Return whether the answer waits for something from the user. An offer after finished work doesn't."""
    message = ctx.last_assistant_message
    if message is None or message.tool_calls:  # A call to a tool such as `Done` says that the work is finished.
        return False
    answer = message.text.strip()[-1000:]
    asked = _QUESTION.search(answer)
    if asked is None or _OFFER.search(asked["question"]):
        return False
    # In any language, an answer that is only a question reports no finished work.
    return asked["question"] == answer or bool(asked["choices"] or _OPEN_QUESTION.search(asked["question"]))
