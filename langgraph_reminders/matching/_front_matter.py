"""Reads the YAML block at the top of a Markdown file, as editors and people save it."""

import codecs
import json
import re
from typing import Any

import yaml

_BLOCK = re.compile(r"(\s*)---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
# A description, with its continuation lines, that is neither a block scalar nor wholly quoted.
_PLAIN_DESCRIPTION = re.compile(
    r"""^description[ \t]*:[ \t]+(?![\s>|]|["'].*["'][ \t]*$)(.+(?:\n[ \t]+.*)*)""", re.MULTILINE
)


def read_front_matter(data: bytes) -> dict[str, Any]:
    """Return the fields of a file's front matter, with keys in lower case and scalars as strings.

    Raises:
        ValueError: The front matter is missing or unreadable. The message gives the cause.
    """
    text = re.sub(r"\r+\n|\r", "\n", _decode(data))
    # Text copied from a web page has no-break spaces, which YAML takes for letters.
    text = text.replace("\xa0", " ")
    if not (found := _BLOCK.match(text)):
        raise ValueError("it has no front matter; start it with name and description between two '---' lines")
    # Padding makes the parser's line numbers those of the file.
    fields = _parse("\n" * (found[1].count("\n") + 1) + found[2])
    if not isinstance(fields, dict):
        raise ValueError("its front matter is not a mapping; write 'name: ...' and 'description: ...'")
    return {key.lower(): value for key, value in fields.items()}


def _decode(data: bytes) -> str:
    # Windows PowerShell and Notepad's "Unicode" write UTF-16.
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if utf16 else "utf-8").lstrip("\ufeff")
    except UnicodeDecodeError as error:
        raise ValueError(f"byte {error.start} is not valid {error.encoding}; save the file as UTF-8") from error


def _parse(block: str) -> object:
    # BaseLoader builds only strings, lists and dicts, so a skill named `no` or `2024` keeps its name.
    try:
        return yaml.load(block, yaml.BaseLoader)
    except yaml.YAMLError:
        # YAML forbids what people often write: tabs, and an unquoted "Use when: ...".
        repaired = _PLAIN_DESCRIPTION.sub(_quote, block.expandtabs(2))
    try:
        return yaml.load(repaired, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"its front matter is not valid YAML: {_cause(error)}") from error


def _quote(found: re.Match[str]) -> str:
    value = json.dumps(" ".join(found[1].split()), ensure_ascii=False)
    return f"description: {value}" + "\n" * found[1].count("\n")


def _cause(error: yaml.YAMLError) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"{error.problem} (line {error.problem_mark.line + 1})"
    return str(error).partition("\n")[0]
