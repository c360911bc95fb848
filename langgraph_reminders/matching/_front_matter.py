"""Splits a Markdown file into the YAML fields at its top and its body, as people write them."""

import json
import re
from collections.abc import Collection
from textwrap import dedent
from typing import Any, NamedTuple

import yaml

_BLOCK = re.compile(r"([\s\ufeff]*---[^\S\n]*\n)(.*?)^(?:---|\.\.\.)[^\S\n]*$\n?", re.DOTALL | re.MULTILINE)
# `key: value` or `- value`, with the lines that continue the value.
_ENTRY = re.compile(
    r"^(?P<lead>(?P<indent> *+)(?:-|(?P<key>[\w-]++) *+:) ++)(?P<value>[^\s#].*(?:\n(?: *\n)*+(?P=indent)[ \]}].*)*)",
    re.MULTILINE,
)
# A key at the margin, and everything up to the next line that starts with a word.
_FIELD = re.compile(r"""^["']?(\w[\w-]*+)["']? *+:(.*(?:\n(?!\w|["'][\w-]++["'] *+:).*)*)""", re.MULTILINE)


class Document(NamedTuple):
    fields: dict[str, Any]
    """The front matter, with keys in lower case and scalars as strings. Empty if there is none."""
    body: str


def split_front_matter(text: str, *, strict: Collection[str] = ()) -> Document:
    """Split text that has `\\n` for its line ends.

    A value that YAML refuses, as in `globs: *.ts` or `description: Use when: ...`, is taken as the
    text that was written, unless its key is in `strict`.

    Raises:
        ValueError: The front matter is unreadable. The message gives the cause.
    """
    if not (found := _BLOCK.match(text)):
        return Document({}, text)
    # Padding makes the parser's line numbers those of the file. YAML takes a no-break space for a letter.
    block = "\n" * found[1].count("\n") + found[2].replace("\xa0", " ")
    if not _is_yaml(block):
        block = _ENTRY.sub(lambda entry: entry[0] if entry["key"] in strict else _repaired(entry), block.expandtabs(2))
    try:
        fields = _load(block) or {}
    except yaml.YAMLError as error:
        raise ValueError(f"its front matter is not valid YAML: {_cause(error)}") from error
    if not isinstance(fields, dict):
        raise ValueError("its front matter is not a mapping; write one 'key: value' a line")
    return Document({key.lower(): value for key, value in fields.items()}, text[found.end() :])


def split_as_written(text: str) -> Document:
    """Split as `split_front_matter` does, but leave each value as the text that was written.

    This is for globs, which YAML misreads even where it accepts them: `!dist/**` is a tag, and `{a,b}` a mapping.
    """
    if not (found := _BLOCK.match(text)):
        if re.match(r"\s*---[^\S\n]*\n[\w-]+:", text):
            raise ValueError("its front matter has no closing '---' line")
        return Document({}, text)
    fields = {key.lower(): value for key, value in _FIELD.findall(dedent(found[2].replace("\xa0", " ")))}
    is_prose = not fields and found[2].strip()  # The lines were Markdown's horizontal rules.
    return Document(fields, text if is_prose else text[found.end() :])


def _load(block: str) -> object:
    try:
        # BaseLoader builds only strings, lists and dicts, so a skill named `no` or `2024` keeps its name.
        return yaml.load(block, yaml.BaseLoader)
    except RecursionError:
        raise ValueError("its front matter is nested too deeply") from None


def _is_yaml(block: str) -> bool:
    try:
        _load(block)
    except yaml.YAMLError:
        return False
    return True


def _repaired(entry: re.Match[str]) -> str:
    if _is_yaml(entry[0]):
        return entry[0]
    quoted = json.dumps(" ".join(entry["value"].split()), ensure_ascii=False)
    return entry["lead"] + quoted + "\n" * entry[0].count("\n")


def _cause(error: yaml.YAMLError) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"{error.problem} (line {error.problem_mark.line + 1})"
    return str(error).partition("\n")[0]
