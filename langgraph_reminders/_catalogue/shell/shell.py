"""Following a shell script, one simple command at a time."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import dropwhile, takewhile
from typing import TYPE_CHECKING

from langgraph_reminders._catalogue.shell.effects import FILE_FIELDS, Effects, by_field
from langgraph_reminders._catalogue.shell.patches import patched
from langgraph_reminders._catalogue.shell.programs import Invocation, Program, invocation, name_of

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_LENGTH, MAX_DEPTH = 200_000, 200
MAX_EXPANSIONS = 500  # In one line. The parser goes back to the line's start for each.
_LITERAL = {"word", "number", "string_content", "raw_string", "ansi_c_string"}
_ESCAPE, _QUOTED_ESCAPE = re.compile(r"\\\n|\\(.)"), re.compile(r'\\\n|\\([$`"\\])')
_ASSIGNMENT = re.compile(r"\w+=")


@dataclass(frozen=True, kw_only=True)
class Step(Effects):
    """The effects of one simple command. A wrapper such as `sudo` is a step, and so is the command inside it."""

    program: Program | None = None
    unparsed: str = ""
    """Text that has a syntax error or is past the limits, in place of a command."""


class _Unknown(str):
    """A word whose value the shell works out as it runs."""


@lru_cache(maxsize=16)  # Several reminders ask about each call.
def steps_of(script: str, folder: str = ".") -> tuple[Step, ...]:
    shell = _Shell(folder)
    shell.interpret(script, depth=0)
    return tuple(shell.steps)


@cache
def _bash() -> "Language":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


class _Shell:
    def __init__(self, folder: str) -> None:
        self.steps: list[Step] = []
        self._folder: str | None = folder  # `None` after a `cd` that we can't follow.
        self._input = self._output = ""  # What goes through a pipe, where the script spells it out.

    def interpret(self, script: str, depth: int) -> None:
        from tree_sitter import Parser

        fits = len(script) <= MAX_LENGTH and all(line.count("$") <= MAX_EXPANSIONS for line in script.split("\n"))
        if fits:
            tree = Parser(_bash()).parse(script.replace("\r\n", "\n").encode(errors="replace"))
            self._walk(tree.root_node, depth + 1)
        if not fits or tree.root_node.has_error:
            self.steps.append(Step(unparsed=script))

    def _walk(self, node: "Node", depth: int, redirects: Sequence["Node"] = ()) -> None:
        if depth > MAX_DEPTH:
            self.steps.append(Step(unparsed=_text(node)))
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
            for child in node.children:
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
        words = [_text(parts[0])] if node and node.type == "test_command" else list(map(_word, named))
        stdin, self._input = self._input, ""
        files, following = [], []
        for part in parts:
            if part.type == "file_redirect" and (targets := part.children_by_field_name("destination")):
                files.append((next(child.type for child in part.children if not child.is_named), _word(targets[0])))
                words += map(_word, targets[1:] if not part.has_error else ())
            elif part.type == "herestring_redirect":
                stdin = _word(part.children[-1])
            elif part.type == "heredoc_body":
                stdin = _text(part)
            elif part.type == "heredoc_redirect":
                words += map(_word, part.children_by_field_name("argument"))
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
        name = name_of(words[0]) if words else ""
        call = invocation(words) if words else Invocation(Program("other"), {}, [])
        role, outer = call.program and call.program.role, self._folder
        spells_out = name in ("echo", "printf") or (name == "cat" and not call.operands)
        self._output = (" ".join(call.operands) or stdin) if spells_out else ""

        files = [(field, self._resolve(path)) for field, path in _redirected(redirects, spells_out)]
        self._folder = self._resolve(call.folder)
        files += [(field, self._resolve(path)) for field, path in _operated(call, stdin)]
        self.steps.append(Step(**by_field(files), commands=[words] if words else [], program=call.program))

        if inner := _inner_command(name, call, words):
            self._run(inner, stdin, (), depth + 1)
        elif role == "interprets" and (script := _inner_script(name, call, stdin)):
            self.interpret(script, depth + 10)
        elif role == "enters":
            outer = self._resolve(call.operands[0]) if call.operands else None
        self._folder = outer

    def _resolve(self, path: str) -> str | None:
        is_unknown = isinstance(path, _Unknown) or (self._folder is None and not path.startswith("/"))
        if is_unknown or not path or path.startswith(("~", "/dev/")):
            return None
        return posixpath.normpath(posixpath.join(self._folder or "", path))


def _redirected(redirects: Sequence[tuple[str, str]], spells_out: bool) -> Iterable[tuple[str, str]]:
    for operator, path in redirects:
        if operator == "<":
            yield "reads", path
        elif not operator.endswith("&"):  # `2>&1` names no file.
            yield "writes" if spells_out and operator in (">", ">|") else "touches", path


def _operated(call: Invocation, stdin: str) -> list[tuple[str, str]]:
    """Return the files among a command's operands, each after its field of `Effects`."""
    if call.program is None:
        return []
    role, operands = call.program.role, call.operands
    if role == "patches":
        return patched("\n".join([*operands, stdin]))
    if role in ("copies", "moves") and operands:
        folder = call.options.get("-t") or call.options.get("--target-directory")
        *sources, target = [*operands, folder] if folder else operands
        is_folder = folder or len(sources) > 1 or target.endswith(("/", "."))
        targets = [_inside(target, source) for source in sources] if is_folder else [target]
        return [("touches", path) for path in targets] + [("deletes", path) for path in sources if role == "moves"]
    if role == "writes" and not stdin:
        role = "touches"
    has_script = not call.options.keys().isdisjoint(("-e", "-f", "--expression", "--regexp", "--file"))
    return [(role, path) for path in operands[0 if has_script else call.program.skips :] if role in FILE_FIELDS]


def _inside(folder: str, source: str) -> str:
    path = posixpath.join(folder, posixpath.basename(source))
    return _Unknown(path) if _Unknown in (type(folder), type(source)) else path


def _inner_command(name: str, call: Invocation, words: Sequence[str]) -> list[str]:
    if name == "find":
        action = list(dropwhile(lambda word: word not in ("-exec", "-execdir"), words))[1:]
        inner = list(takewhile(lambda word: word not in (";", "+"), action))
    elif call.program and call.program.role == "runs":
        inner = list(dropwhile(_ASSIGNMENT.match, call.operands[call.program.skips :]))
    elif call.program and call.program.role == "interprets" and name != "eval" and "-c" not in call.options:
        inner = call.operands  # A script in a file.
    else:
        return []
    return [_Unknown(word) if "{}" in word else word for word in inner]


def _inner_script(name: str, call: Invocation, stdin: str) -> str:
    if name == "eval":
        return " ".join(call.operands)
    return call.operands[0] if call.operands else stdin


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _word(node: "Node") -> str:
    """Return a word without its quotes."""
    text = _text(node)
    match node.type:
        case "command_name" | "concatenation":
            pieces = list(map(_word, node.children))
            is_known = not any(isinstance(piece, _Unknown) or piece == "{" for piece in pieces)
            return "".join(pieces) if is_known else _Unknown("".join(pieces))
        case "string":
            text = _QUOTED_ESCAPE.sub(r"\1", text[1:-1])
            return text if all(child.type in _LITERAL for child in node.named_children) else _Unknown(text)
        case "raw_string" | "ansi_c_string":
            return text.removeprefix("$")[1:-1]
    return _ESCAPE.sub(r"\1", text) if node.type in _LITERAL else _Unknown(text)
