"""The commands that a call runs in a shell."""

import shlex
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from posixpath import normpath
from typing import Annotated

from pydantic import AfterValidator, Field

from langgraph_reminders import Effects, Predicate, ReminderContext
from langgraph_reminders._catalogue.shell.commands import name_of, read_command
from langgraph_reminders._catalogue.shell.effects import FILE_FIELDS
from langgraph_reminders._catalogue.shell.manuals import OPTIONS_FIRST
from langgraph_reminders._catalogue.shell.operands import inner_commands
from langgraph_reminders._catalogue.shell.shell import Step
from langgraph_reminders._catalogue.shell.syntax import rough_commands
from langgraph_reminders._support.arguments import listed
from langgraph_reminders.predicates._arguments import Tools, described
from langgraph_reminders.predicates._toolset import EffectsOf, Toolset, call_at

_TAKE_FILES = (*FILE_FIELDS, "adjusts", "copies", "moves")
_ROUGH_WORDS = 30


def is_command(text: str) -> bool:
    words = shlex.shlex(text, posix=True, punctuation_chars=True)
    try:
        return bool(text.strip()) and all(word.strip(words.punctuation_chars) for word in words)
    except ValueError:  # An open quote.
        return False


def _single_commands(commands: str | Collection[str]) -> str | Collection[str]:
    if not commands or not all(isinstance(text, str) and is_command(text) for text in listed(commands)):
        raise ValueError(_A_COMMAND)
    return commands


_A_COMMAND = 'one command, such as "git push", with no `&&`, `|` or redirection, or a list of them'
_Commands = Annotated[str | Collection[str], AfterValidator(_single_commands), Field(description=_A_COMMAND)]


@described
def runs_command(command: _Commands, *, tool: Tools | None = None, effects: EffectsOf | None = None) -> Predicate:
    """True when the call that is asked for, or the one that ran, has this command anywhere in its script.

    The program and its first operands must match, and the options that you give must be there, in any order
    and, for common programs, in any spelling: `git push --force` covers `git push -f` and `git push origin +main`.
    A shell can hide a command from any parser, in a variable, an alias or a file, so this is no sandbox.

    Args:
        command: A command such as `"git push"` or `"rm -rf"`, or a list of them.
        tool: The shell tools. By default, any that takes a `command` or a `cmd`.
        effects: Says what a call to a tool of your own does.
    """
    toolset = Toolset(shell=tool, effects=effects)
    matches = command_test(command)

    def test(ctx: ReminderContext) -> bool:
        call = call_at(ctx)
        return call is not None and any(map(matches, toolset.steps(call)))

    return Predicate(test)


def command_test(commands: str | Collection[str]) -> Callable[[Effects], bool]:
    patterns = [shlex.split(command) for command in ([commands] if isinstance(commands, str) else commands)]

    def test(step: Effects) -> bool:
        if isinstance(step, Step) and step.unparsed:
            return any(_may_be_in(pattern, step.unparsed) for pattern in patterns)
        return any(_matches(pattern, words) for pattern in patterns for words in step.commands)

    return test


def _may_be_in(pattern: Sequence[str], text: str) -> bool:
    """What can't be parsed counts if it has all the words, or another spelling of them in a row."""
    if all(word in text for word in pattern):
        return True
    return any(
        _matches(pattern, words[start : start + _ROUGH_WORDS])
        for words in rough_commands(text)
        for start, word in enumerate(words)
        if name_of(word) == name_of(pattern[0])
    )


def _matches(pattern: Sequence[str], words: Sequence[str]) -> bool:
    wanted = read_command(pattern)
    command = read_command(words)
    if wanted.executable != command.executable:
        return False
    if not all(command.has(option, values) for option, values in wanted.options.items()):
        return False

    program = command.program
    if program and program.role == "runs" and (wanted_inner := inner_commands(wanted, pattern)):
        # `sudo rm -rf` is `sudo rm -fr` too.
        same_wrapper = wanted.name == command.name
        return same_wrapper and any(_matches(wanted_inner[0], inner) for inner in inner_commands(command, words))
    if wanted.operands and (command.name in OPTIONS_FIRST or (program and program.role == "interprets")):
        # In `python manage.py migrate --fake`, the option is the script's.
        return bool(command.operands) and _matches(wanted.operands, command.operands)
    if program and program.role in _TAKE_FILES and wanted.name == command.name:
        return set(map(normpath, wanted.operands)) <= set(map(normpath, command.operands))

    leading = [*wanted.name.split(), *wanted.operands]
    operands = command.operands
    if program is None:  # What follows an option may be its value, as in `helm -n prod uninstall`.
        values = {word for option, word in pairwise(words) if option.startswith("-") and "=" not in option}
        operands = [word for word in operands if word in leading or word not in values]
    return [*command.name.split(), *operands][: len(leading)] == leading
