"""Parsing a script with tree-sitter-bash, and checking the tree, since the grammar can be wrong with no error."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_LENGTH = 200_000
MAX_EXPANSIONS = 500  # In one line. The parser goes back to the line's start for each.
_MAX_PARSES = 10
_MAX_BRACE_WORDS = 200

_LITERAL = {"word", "number", "string_content", "raw_string", "ansi_c_string"}
_ON_ONE_LINE = {
    "command",
    "declaration_command",
    "unset_command",
    "variable_assignments",
    "redirected_statement",
    "file_redirect",
}
_CLOSING_WORDS = {"}", "done", "fi", "esac"}
_ESCAPE = re.compile(r"\\\n|\\(.)")
_QUOTED_ESCAPE = re.compile(r'\\\n|\\([$`"\\])')
_LINE_END = re.compile(rb"(?:[ \t]|\\\n)*+(?:\n|(?<=\s)#)")
_SUBSTITUTION = re.compile(r"`|\$\(")


class Unknown(str):
    """A word whose value the shell works out as it runs."""


def parse(script: str) -> tuple["Node | None", bool]:
    """Return a script's tree, unless it is past the limits, and whether the tree is sure to be right."""
    from tree_sitter import Parser

    if len(script) > MAX_LENGTH or any(line.count("$") > MAX_EXPANSIONS for line in script.split("\n")):
        return None, False
    source = script.replace("\r\n", "\n").encode(errors="replace")
    for _ in range(_MAX_PARSES):
        root = Parser(_bash()).parse(source).root_node
        nodes = list(_descendants(root))
        ends = sorted({end for node in nodes for end in _missed_line_ends(node, source)})
        if root.has_error or not ends:
            return root, not root.has_error and not any(map(_is_misread, nodes))
        # The grammar does see a semicolon, which means the same to the shell.
        source = b";".join(source[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True))
    return root, False


@cache
def _bash() -> "Language":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


def _descendants(root: "Node") -> Iterator["Node"]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += node.named_children


def _missed_line_ends(node: "Node", source: bytes) -> Iterator[int]:
    """Yield the places where a command's line ends, and the tree has the command go on.

    After a pipeline of three stages, or ahead of a backslash, the grammar can take the next line for more arguments.
    """
    if node.type in _ON_ONE_LINE:
        for child in node.children[:-1]:
            if child.type != "comment" and _LINE_END.match(source, child.end_byte):
                yield child.end_byte


def _is_misread(node: "Node") -> bool:
    # In `time { a; }`, the grammar takes the closing brace for a command.
    return (node.type == "command_name" and text_of(node) in _CLOSING_WORDS) or _hides_a_substitution(node)


def _hides_a_substitution(node: "Node") -> bool:
    """The grammar joins two commands in backticks into one, and overlooks some commands in a heredoc."""
    if node.type == "command_substitution" and text_of(node).startswith("`"):
        return "`" in text_of(node)[1:-1]
    if node.type != "heredoc_redirect":
        return False
    parts = {child.type: child for child in node.children}
    if "heredoc_body" not in parts or re.search(r"""['"\\]""", text_of(parts["heredoc_start"])):
        return False  # With a quoted delimiter, the shell runs nothing in it.
    body = parts["heredoc_body"]
    seen = sum(_substitutions_in(child) for child in body.named_children if child.type != "heredoc_content")
    return _substitutions_in(body) > seen


def _substitutions_in(node: "Node") -> int:
    return len(_SUBSTITUTION.findall(_ESCAPE.sub("", text_of(node))))


def text_of(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def words_of(node: "Node") -> list[str]:
    """Return the words that an argument stands for: two for `a.{c,h}`."""
    import bracex

    is_bare = node.type == "concatenation" and all(child.type in ("word", "number") for child in node.children)
    if not is_bare:
        return [word_of(node)]
    try:
        return bracex.expand(text_of(node), limit=_MAX_BRACE_WORDS)
    except (bracex.ExpansionLimitException, RecursionError):
        return [Unknown(text_of(node))]


def word_of(node: "Node") -> str:
    """Return a word without its quotes."""
    text = text_of(node).lstrip("\n")  # A word that starts with a backslash is given the line break ahead of it.
    match node.type:
        case "command_name" | "concatenation":
            pieces = list(map(word_of, node.children))
            is_known = not any(isinstance(piece, Unknown) or piece == "{" for piece in pieces)
            return "".join(pieces) if is_known else Unknown("".join(pieces))
        case "string":
            text = _QUOTED_ESCAPE.sub(r"\1", text[1:-1])
            return text if all(child.type in _LITERAL for child in node.named_children) else Unknown(text)
        case "raw_string" | "ansi_c_string":
            return text.removeprefix("$")[1:-1]
    return _ESCAPE.sub(r"\1", text) if node.type in _LITERAL else Unknown(text)


def rough_commands(text: str) -> Iterator[list[str]]:
    """Split text that can't be parsed at whatever may end a command, and yield the words between."""
    for line in re.split(r"[\n;&|()`]", text.replace("\\\n", "")):
        if words := re.findall(r"""[^\s'"\\<>]+""", line):
            yield words
