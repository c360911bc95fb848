"""The files that one command names, and the commands that it runs in its turn."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile

from langgraph_reminders._catalogue.shell.commands import Command
from langgraph_reminders._catalogue.shell.effects import FILE_FIELDS
from langgraph_reminders._catalogue.shell.patches import patched
from langgraph_reminders._catalogue.shell.programs import OUTPUT_OPTIONS
from langgraph_reminders._catalogue.shell.scripts import files_written_by, files_written_by_awk
from langgraph_reminders._catalogue.shell.syntax import Unknown

_SOME_FILE = Unknown("$file")
_MAX_FOLDERS = 20  # Each `{}` becomes a word for each of them.
_ASSIGNMENT = re.compile(r"\w+=")
_SCRIPT_OPTIONS = ("-e", "--expression", "--regexp", "--source", "--file", "--reference")
_CODE_OPTIONS = {"python": "-c", "node": "--eval", "perl": "-e", "ruby": "-e", "php": "-r"}
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_LIKE_A_PATH = re.compile(r"(?:^\.|[*/]$|\.[A-Za-z]\w*$)")


def files_of(command: Command, words: Sequence[str], stdin: str) -> Iterator[tuple[str, str]]:
    """Yield the files that a command uses, each after its field of `Step`."""
    yield from _operated(command, stdin)
    if command.name in OUTPUT_OPTIONS and (output := command.value(OUTPUT_OPTIONS[command.name])):
        yield "touches", output
    if command.name == "dd":
        yield from (("touches", type(word)(word[3:])) for word in command.operands if word.startswith("of="))
    if command.name == "find" and command.has("-delete"):
        yield from (("deletes", path) for path in _found(command, words))
    if command.name in ("awk", "gawk") and command.operands:
        yield from (("touches", path) for path in files_written_by_awk(command.operands[0]))
    if command.name in _CODE_OPTIONS:
        code = "\n".join(command.options.get(_CODE_OPTIONS[command.name], ()))
        reads_stdin = command.operands[:1] in ([], ["-"])
        yield from (("touches", Unknown(path)) for path in files_written_by(code or (stdin if reads_stdin else "")))


def _operated(command: Command, stdin: str) -> list[tuple[str, str]]:
    program = command.program
    if program is None:
        return []
    role = program.role
    if role == "patches":
        return patched("\n".join([*command.operands, stdin])) or [("edits", _SOME_FILE)]
    if role == "overwrites":
        return [("touches", _SOME_FILE)]
    if role in ("copies", "moves"):
        return _copied(command, deletes_sources=role == "moves")
    if role not in (*FILE_FIELDS, "adjusts"):
        return []
    if role == "writes" and not stdin:
        role = "touches"
    paths = _checked_out(command) if command.name == "git checkout" else _paths(command, program.skips)
    if role == "adjusts" and not paths:  # A formatter that is given no file takes the whole folder.
        paths = ["."]
    return [(role, path) for path in paths]


def _paths(command: Command, skips: int) -> list[str]:
    # The script or the mode is no operand if an option gave it, as in `sed -e 1d f` and `chmod -x f`.
    is_given = any(option in command.options for option in _SCRIPT_OPTIONS)
    if command.name == "chmod":
        is_given = is_given or any(map(command.has, ("-r", "-w", "-x")))
    paths = command.operands if is_given else command.operands[skips:]
    if command.name in ("awk", "gawk"):
        return [path for path in paths if not _ASSIGNMENT.match(path)]
    return paths


def _checked_out(command: Command) -> list[str]:
    """Return the files of `git checkout`, which takes a branch, files, or a branch and then files."""
    if command.after_dashes is not None:
        return command.after_dashes
    if command.has("-b") or command.has("-B"):
        return []
    starts_with_file = command.operands and _LIKE_A_PATH.search(command.operands[0])
    return command.operands if starts_with_file else command.operands[1:]


def _copied(command: Command, *, deletes_sources: bool) -> list[tuple[str, str]]:
    folder = command.value("--target-directory")
    paths = [*command.operands, folder] if folder else command.operands
    if not paths:
        return []
    *sources, target = paths
    is_folder = folder or len(sources) > 1 or target.endswith(("/", "."))
    targets = [_inside(target, source) for source in sources] if is_folder else [target]
    return [("touches", path) for path in targets] + [("deletes", path) for path in sources if deletes_sources]


def _inside(folder: str, source: str) -> str:
    name = "*" if isinstance(source, Unknown) else posixpath.basename(source.rstrip("/"))
    return type(folder)(posixpath.join(folder, name))


def inner_commands(command: Command, words: Sequence[str]) -> list[list[str]]:
    """Return the commands that a wrapper runs, each as its words."""
    program = command.program
    inner: list[str] = []
    if command.name == "find":
        return list(_actions(command, words))
    if program and program.role == "runs":
        inner = list(dropwhile(_ASSIGNMENT.match, command.operands[program.skips :]))
    elif program and program.role == "interprets" and not inner_script(command, ""):
        inner = command.operands  # A script in a file.
    if inner and command.name == "xargs":
        inner = _with_input(command, inner)
    return [inner] if inner else []


def inner_script(command: Command, stdin: str) -> str:
    """Return the script that a shell is given as text, if it is."""
    if command.name in ("eval", "watch"):
        return " ".join(command.operands)
    if command.has("-c"):
        return "".join(command.operands[:1])
    return stdin if command.has("-s") or command.operands in ([], ["-"]) else ""


def _with_input(xargs: Command, inner: list[str]) -> list[str]:
    if not (xargs.has("-I") or xargs.has("--replace")):
        return [*inner, _SOME_FILE]
    placeholder = xargs.value("-I") or xargs.value("--replace") or "{}"
    # The word may be a script for `sh -c`, in which a variable is as unknown as the placeholder was.
    return [Unknown(word.replace(placeholder, _SOME_FILE)) if placeholder in word else word for word in inner]


def _actions(find: Command, words: Sequence[str]) -> Iterator[list[str]]:
    found = _found(find, words)
    rest = iter(words)
    for word in rest:
        if word not in _FIND_ACTIONS:
            continue
        action: list[str] = []
        for part in takewhile(lambda part: part not in (";", "+"), rest):
            if part == "{}":
                action += found
            else:
                action.append(Unknown(part.replace("{}", _SOME_FILE)) if "{}" in part else part)
        if action:
            yield action


def _found(find: Command, words: Sequence[str]) -> list[str]:
    """Return globs that cover what `find` finds."""
    after_options = dropwhile(lambda word: word in ("-H", "-L", "-P"), words[1:])
    folders = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), after_options)) or ["."]
    if len(folders) > _MAX_FOLDERS:
        return [_SOME_FILE]
    is_plain = {"!", "-not", "-o", "-or"}.isdisjoint(words)
    name = (find.value("-name") if is_plain else None) or "*"
    return [type(folder)(posixpath.join(folder, "**", name)) for folder in folders]
