"""Reading a command's words as the program does, so that all spellings of one command come out the same."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from langgraph_reminders._catalogue.shell.manuals import ONE_DASH, OPTIONS, OPTIONS_FIRST, SAME_COMMANDS
from langgraph_reminders._catalogue.shell.programs import PROGRAMS, Program

_VERSION = re.compile(r"(?:(?<=^python)|(?<=^pip))[\d.]+$")
_REFSPEC_SIGNS = {"+": "--force", ":": "--delete"}  # `git push origin +main`, and `git push origin :old`.


class _Option(NamedTuple):
    means: Sequence[str]
    needs_value: bool = False
    may_have_value: bool = False


def _read_manual(entry: str) -> dict[str, _Option]:
    options = {}
    for written in entry.split(", "):
        left, _, right = written.rstrip("=?").partition(" > ")
        spellings = left.split()
        option = _Option(right.split() or spellings[-1:], written.endswith("="), written.endswith("?"))
        options.update(dict.fromkeys(spellings, option))
    return options


def _subcommands() -> Iterator[str]:
    """Yield each subcommand that a table names, and those on the way to it."""
    for name in (*_MANUALS, *PROGRAMS, *SAME_COMMANDS, *SAME_COMMANDS.values()):
        words = name.partition(" -")[0].split()
        for length in range(2, len(words) + 1):
            yield " ".join(words[:length])


def _variants() -> dict[str, list[tuple[str, Program]]]:
    """Return the options that change what a program does, by the program's name."""
    variants: dict[str, list[tuple[str, Program]]] = {}
    for written, program in PROGRAMS.items():
        name, dash, option = written.partition(" -")
        if dash:
            variants.setdefault(name, []).append((f"-{option}", program))
    return variants


_MANUALS = {name: _read_manual(entry) for names, entry in OPTIONS.items() for name in names.split(", ")}
_SUBCOMMANDS = set(_subcommands())
_PARENTS = {name.rpartition(" ")[0] for name in _SUBCOMMANDS}
_VARIANTS = _variants()


@dataclass
class Command:
    name: str
    """The program, with those of its subcommands that the tables know: `git push`."""
    options: dict[str, list[str]] = field(default_factory=dict)
    """Each option in its one spelling, with its values."""
    operands: list[str] = field(default_factory=list)
    after_dashes: list[str] | None = None
    """The operands that follow `--`, if it is there."""

    @property
    def executable(self) -> str:
        return self.name.partition(" ")[0]

    @property
    def program(self) -> Program | None:
        for written, program in _VARIANTS.get(self.name, ()):
            option, _, value = written.partition("=")
            if self.has(option, [value] if value else []):
                return program
        return PROGRAMS.get(self.name) or PROGRAMS.get(self.executable)

    def has(self, option: str, values: Sequence[str] = ()) -> bool:
        """Return whether it has an option, in any spelling, with all of these values."""
        known = _MANUALS.get(self.name, {}).get(option, _Option([option]))
        return all(name in self.options and set(values) <= set(self.options[name]) for name in known.means)

    def value(self, option: str) -> str | None:
        values = self.options.get(option)
        return values[-1] if values else None


def name_of(word: str) -> str:
    """Return `python` for `/usr/bin/python3.12`."""
    return _VERSION.sub("", word.rpartition("/")[2])


def read_command(words: Sequence[str]) -> Command:
    name = name_of(words[0])
    command = Command(SAME_COMMANDS.get(name, name))
    rest = words[1:]
    if name == "tar" and rest and not rest[0].startswith("-"):  # `tar xzf` needs no dash.
        rest = [f"-{rest[0]}", *rest[1:]]
    while command.name in _PARENTS:
        ahead = Command(command.name)
        _read_arguments(ahead, rest, options_first=True)
        subcommand = " ".join([command.name, *ahead.operands[:1]])
        if not ahead.operands or subcommand not in _SUBCOMMANDS:
            break
        command = Command(SAME_COMMANDS.get(subcommand, subcommand), command.options | ahead.options)
        rest = ahead.operands[1:]

    program = PROGRAMS.get(command.name)
    is_wrapper = program is not None and program.role in ("runs", "interprets")
    _read_arguments(command, rest, options_first=is_wrapper or command.name in OPTIONS_FIRST)
    if command.name == "git push":
        _read_refspecs(command)
    return command


def is_unknown(words: Sequence[str]) -> bool:
    """Return whether a command may do anything, such as run the tests."""
    return read_command(words).program is None


def _read_arguments(command: Command, words: Sequence[str], *, options_first: bool) -> None:
    manual = _MANUALS.get(command.name, {})
    rest = iter(words)
    for word in rest:
        if word == "--":
            command.after_dashes = list(rest)
            command.operands += command.after_dashes
        elif word.startswith("-") and word != "-":
            is_long = word.startswith("--") or command.executable in ONE_DASH
            for spelling, joined in [_long_option(word)] if is_long else _letters(word, manual):
                option = manual.get(spelling, _Option([spelling]))
                value = next(rest, None) if option.needs_value and joined is None else joined
                for name in option.means:
                    command.options.setdefault(name, []).extend([] if value is None else [value])
        elif word:  # An empty word is the suffix in BSD's `sed -i ''`.
            command.operands.append(word)
            if options_first:
                command.operands += rest


def _long_option(word: str) -> tuple[str, str | None]:
    spelling, equals, _ = word.partition("=")
    return spelling, _tail(word, len(spelling) + 1) if equals else None


def _letters(word: str, manual: Mapping[str, _Option]) -> Iterator[tuple[str, str | None]]:
    """Yield the options in a word such as `-rf`. The rest of the word is the value of the first that takes one."""
    for end, letter in enumerate(word[1:], 2):
        option = manual.get(f"-{letter}")
        if option and (option.needs_value or option.may_have_value):
            yield f"-{letter}", _tail(word, end + word.startswith("=", end)) or None
            return
        yield f"-{letter}", None


def _tail(word: str, start: int) -> str:
    """Cut a word, and keep its class, which says whether the shell has yet to work it out."""
    return type(word)(word[start:])


def _read_refspecs(command: Command) -> None:
    for place, operand in enumerate(command.operands):
        if len(operand) > 1 and operand[0] in _REFSPEC_SIGNS:
            command.options.setdefault(_REFSPEC_SIGNS[operand[0]], [])
            command.operands[place] = operand[1:]
