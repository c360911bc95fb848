"""Following the `@file` imports in a rule's text."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from langgraph_reminders._support.files import read_text
from langgraph_reminders.matching._project import Project

MAX_FILE = 20_000_000
MAX_SENT = 80_000
"""The characters of one file that a model is sent. It is told where to read the rest."""
MAX_DEPTH = 4
MAX_IMPORTED = 200_000

_MENTION = re.compile(r"(?<![^\s(*])@([\w.~/+-]{0,254}\w)")
_MARKDOWN = (".md", ".mdc")


class Body(NamedTuple):
    """What a file says below its front matter, and the line where that starts."""

    text: str
    first_line: int


def body_of(whole: str, below_front_matter: str) -> Body:
    skipped = len(whole) - len(below_front_matter.lstrip())
    return Body(below_front_matter.strip(), whole.count("\n", 0, skipped) + 1)


def imports(project: Project, path: str, text: str, folder: str) -> Iterator[tuple[str, Body]]:
    """Yield the path and the body of each file that a rule imports, nearest first, and each once."""
    from langgraph_reminders.matching._front_matter import split_as_written

    seen = {path}
    room = MAX_IMPORTED
    waiting = [(path, text, 1)]
    for importer, importing, depth in waiting:
        for mention in _mentions(importing[:MAX_SENT]):
            try:
                target = _located(project, mention, [posixpath.dirname(importer), folder])
                if target is None or target in seen:
                    continue
                seen.add(target)
                if depth > MAX_DEPTH:
                    raise ValueError(f"it is more than {MAX_DEPTH} imports deep")
                whole = read_text(project.file(target), MAX_FILE)
                body = body_of(whole, split_as_written(whole).body if _is_markdown(target) else whole)
                size = min(len(body.text), MAX_SENT)
                if size > room:
                    raise ValueError(f"the imports of {path} would pass {MAX_IMPORTED:,} characters")
            except (OSError, ValueError) as error:
                project.problems.append(f"Skipped the import @{mention} in {project.roots[0]}{importer}: {error}")
                continue
            room -= size
            if _is_markdown(target):
                waiting.append((target, body.text, depth + 1))
            yield target, body


def _mentions(text: str) -> list[str]:
    """Return what follows each `@` outside code."""
    if not _MENTION.search(text):
        return []
    from markdown_it import MarkdownIt

    blocks = MarkdownIt("commonmark", {"html": False}).disable("emphasis").parse(text)
    prose = "\n".join(token.content for block in blocks for token in block.children or () if token.type == "text")
    return list(dict.fromkeys(_MENTION.findall(prose)))


def _located(project: Project, mention: str, folders: list[str]) -> str | None:
    """Return the file that is meant. `@alice` and `@types/node` name none, and only a lost Markdown file is a fault."""
    cause = "it is outside the project"
    for folder in () if mention.startswith("~") else folders:
        path = posixpath.normpath(posixpath.join(folder, mention))
        path = next((path.removeprefix(root) for root in project.roots if path.startswith(root)), path)
        if path.partition("/")[0] in ("", ".."):
            continue
        try:
            project.file(path)
        except FileNotFoundError:
            cause = "there is no such file"
            continue
        # "Never print @.env" must not send that file to the model.
        if not _is_markdown(path) and (project.ignores(path) or ".git" in path.split("/")):
            raise ValueError("git ignores it, and it isn't Markdown")
        return path
    if _is_markdown(mention):
        raise ValueError(cause)
    return None


def _is_markdown(path: str) -> bool:
    return path.lower().endswith(_MARKDOWN)
