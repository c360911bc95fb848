"""Following a shell script, one simple command at a time."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from langgraph_reminders._catalogue.shell.commands import Command, read_command
from langgraph_reminders._catalogue.shell.effects import Effects, by_field
from langgraph_reminders._catalogue.shell.operands import files_of, inner_commands, inner_script
from langgraph_reminders._catalogue.shell.programs import FOLDER_OPTIONS, Program
from langgraph_reminders._catalogue.shell.syntax import Unknown, parse, text_of, word_of, words_of

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_DEPTH = 200
_NO_FILE = re.compile(r"-|/dev/(?:null|zero|u?random|std(?:in|out|err)|tty|fd/\d+)|[<>]\(.*", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Step(Effects):
    """The effects of one simple command. A wrapper such as `sudo` is a step, and so is the command inside it."""

    program: Program | None = None
    adjusts: Sequence[str] = ()
    """The files whose layout or permissions it changes, and the folders that it makes."""
    unresolved: Sequence[str] = ()
    """The files that it changes and that the script doesn't spell out, as far as it does: `$dir/a.py`."""
    unparsed: str = ""
    """Text that has a syntax error, that the parser misread or that is past the limits, in place of a command."""


@lru_cache(maxsize=16)  # Several reminders ask about each call.
def steps_of(script: str, folder: str = ".") -> tuple[Step, ...]:
    shell = _Shell(folder)
    shell.interpret(script, depth=0)
    return tuple(shell.steps)


class _Shell:
    def __init__(self, folder: str) -> None:
        self.steps: list[Step] = []
        self._folder: str | None = folder  # `None` after a `cd` that we can't follow.
        # What goes through a pipe, where the script spells it out.
        self._input = ""
        self._output = ""

    def interpret(self, script: str, depth: int) -> None:
        root, is_sure = parse(script)
        if root is not None:
            self._walk(root, depth + 1)
        if not is_sure:
            self.steps.append(Step(unparsed=script))

    def _walk(self, node: "Node", depth: int, redirects: Sequence["Node"] = ()) -> None:
        if depth > MAX_DEPTH:
            self.steps.append(Step(unparsed=text_of(node)))
        elif node.type in ("|", "|&"):
            self._input = self._output
        elif node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
            self._walk(body, depth + 1, [*(child for child in node.children if child != body), *redirects])
        elif node.type in ("list", "pipeline", "negated_command"):
            # The grammar hangs a redirection on the whole list. The shell gives it to the last command.
            for child in node.children:
                self._walk(child, depth + 1, redirects if child == node.children[-1] else ())
        elif node.type in ("command", "test_command", "redirected_statement"):
            self._command(node, depth, redirects)
        else:
            outer = self._folder
            before = outer
            for child in node.children:
                if child.type == "&":  # A `cd` in the background moves only its own shell.
                    self._folder = before
                before = self._folder
                self._walk(child, depth + 1)
            if node.type in ("subshell", "command_substitution", "process_substitution"):
                self._folder = outer
            if redirects:
                self._command(None, depth, redirects)

    def _command(self, node: "Node | None", depth: int, redirects: Sequence["Node"]) -> None:
        parts = [*(node.children if node else ()), *redirects]
        # The grammar puts the rest of a heredoc's first line inside the heredoc.
        parts += [child for part in parts if part.type == "heredoc_redirect" for child in part.children]
        named = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")] if node else []
        words = [text_of(parts[0])] if node and node.type == "test_command" else _words(named)
        stdin = self._input
        self._input = ""
        files = []
        following = []
        for part in parts:
            if part.type == "file_redirect" and (targets := part.children_by_field_name("destination")):
                files.append((next(child.type for child in part.children if not child.is_named), word_of(targets[0])))
                words += _words(targets[1:] if not part.has_error else ())
            elif part.type == "herestring_redirect":
                stdin = word_of(part.children[-1])
            elif part.type == "heredoc_body":
                stdin = text_of(part)
            elif part.type == "heredoc_redirect":
                words += _words(part.children_by_field_name("argument"))
                following += [child for child in part.children if child.type == "pipeline"]
                following += part.children_by_field_name("right")
        for part in parts:  # Substitutions run first.
            if part.type != "heredoc_redirect" and part not in following:
                self._walk(part, depth + 1)
        self._run(words, stdin, files, depth)
        for part in following:
            self._walk(part, depth + 1)

    def _run(self, words: Sequence[str], stdin: str, redirects: Sequence[tuple[str, str]], depth: int) -> None:
        if depth > MAX_DEPTH:
            self.steps.append(Step(unparsed=" ".join(words)))
            return
        command = read_command(words or [":"])  # A redirection with no command.
        program = command.program
        role = program.role if program else None
        spells_out = command.name in ("echo", "printf") or (command.name == "cat" and not command.operands)
        self._output = (" ".join(command.operands) or stdin) if spells_out else ""

        # The shell opens a redirection before a program such as `git -C web` goes to its own folder.
        files = self._located(_redirected(redirects, spells_out))
        outer = self._folder
        for folder in _folders(command):
            self._folder = self._resolve(folder)
        files += self._located(files_of(command, words, stdin))
        self.steps.append(Step(**by_field(files), commands=[words] if words else [], program=program))

        for inner in inner_commands(command, words):
            self._run(inner, stdin, (), depth + 1)
        if role == "interprets" and (script := inner_script(command, stdin)):
            self.interpret(script, depth + 10)

        if role == "enters":
            self._folder = self._resolve(command.operands[0]) if command.operands else None
        elif command.name not in ("eval", "builtin", "command"):  # Only these run a `cd` in this very shell.
            self._folder = outer

    def _located(self, files: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        located = []
        for field, path in files:
            resolved = self._resolve(path)
            if not path or _NO_FILE.fullmatch(resolved or path):
                continue
            if resolved is not None:
                located.append((field, resolved))
            elif field != "reads":
                located.append(("unresolved", self._from_folder(path)))
        return located

    def _from_folder(self, path: str) -> str:
        may_be_absolute = path.startswith(("$", "`", "~"))
        return path if may_be_absolute else posixpath.normpath(posixpath.join(self._folder or "", path))

    def _resolve(self, path: str) -> str | None:
        if isinstance(path, Unknown) or path == "-" or path.startswith("~"):
            return None
        if self._folder is None and not path.startswith("/"):
            return None
        return posixpath.normpath(posixpath.join(self._folder or "", path))


def _words(nodes: Iterable["Node"]) -> list[str]:
    return [word for node in nodes for word in words_of(node)]


def _folders(command: Command) -> Sequence[str]:
    return command.options.get(FOLDER_OPTIONS.get(command.executable, ""), ())


def _redirected(redirects: Sequence[tuple[str, str]], spells_out: bool) -> Iterable[tuple[str, str]]:
    for operator, path in redirects:
        if operator == "<":
            yield "reads", path
        elif not (operator.endswith("&") and path.isdecimal()):  # `2>&1` names no file.
            yield "writes" if spells_out and operator in (">", ">|") else "touches", path
