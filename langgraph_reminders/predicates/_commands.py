"""The commands that a call runs in a shell."""

import shlex
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from typing import Annotated

from langgraph_reminders import Effects, Predicate, ReminderContext
from langgraph_reminders._catalogue.shell.effects import FILE_FIELDS
from langgraph_reminders._catalogue.shell.programs import PROGRAMS, Program, name_of, split
from langgraph_reminders._catalogue.shell.shell import Step
from langgraph_reminders._support.arguments import Must
from langgraph_reminders.predicates._arguments import Tools, described
from langgraph_reminders.predicates._toolset import EffectsOf, Toolset

_UNKNOWN = Program("other")


def is_command(text: str) -> bool:
    words = shlex.shlex(text, posix=True, punctuation_chars=True)
    try:
        return bool(text.strip()) and all(word.strip(words.punctuation_chars) for word in words)
    except ValueError:  # An open quote.
        return False


_Commands = Annotated[
    str | Collection[str],
    Must(
        'one command, such as "git push", with no `&&`, `|` or redirection, or a list of them',
        Collection,
        lambda given: given and all(map(is_command, [given] if isinstance(given, str) else given)),
    ),
]


@described
def runs_command(command: _Commands, *, tool: Tools | None = None, effects: EffectsOf | None = None) -> Predicate:
    """True when the call that is asked for, or the one that ran, has this command anywhere in its script.

    The program and its first operands must match, and the options that you give must be there, in any order.
    A shell can hide a command from any parser, in a variable, an alias or a file, so this is no sandbox.

    Args:
        command: A command such as `"git push"` or `"rm -rf"`, or a list of them.
        tool: The shell tools. By default, any that takes a `command` or a `cmd`.
        effects: Says what a call to a tool of your own does.
    """
    toolset, matches = Toolset(shell=tool, effects=effects), command_test(command)

    def test(ctx: ReminderContext) -> bool:
        call = ctx.tool_request or (ctx.tool_outcome if ctx.tool_outcome and ctx.tool_outcome.executed else None)
        return call is not None and any(map(matches, toolset.steps(call)))

    return Predicate(test)


def command_test(commands: str | Collection[str]) -> Callable[[Effects], bool]:
    patterns = [shlex.split(command) for command in ([commands] if isinstance(commands, str) else commands)]

    def test(step: Effects) -> bool:
        if isinstance(step, Step) and step.unparsed:  # What can't be parsed counts if it has all the words.
            return any(all(word in step.unparsed for word in pattern) for pattern in patterns)
        return any(_matches(pattern, words) for pattern in patterns for words in step.commands)

    return test


def _matches(pattern: Sequence[str], words: Sequence[str]) -> bool:
    if (name := name_of(pattern[0])) != name_of(words[0]):
        return False
    program = PROGRAMS.get(name, _UNKNOWN)
    (wanted_options, wanted), (options, operands) = split(pattern[1:], program), split(words[1:], program)
    if not all(option in options and value in ("", options[option]) for option, value in wanted_options.items()):
        return False
    if program.role in (*FILE_FIELDS, "copies", "moves"):
        return set(wanted) <= set(operands)
    if program is _UNKNOWN:  # What follows an option may be its value, as in `kubectl -n prod delete`.
        values = {word for option, word in pairwise(words) if option.startswith("-") and "=" not in option}
        operands = [word for word in operands if word in wanted or word not in values]
    return operands[: len(wanted)] == wanted
