"""A project's rules in the words that are sent, read anew at each turn and never on the event loop."""

import asyncio
import logging
import os
import posixpath
import re
from collections.abc import Awaitable, Callable, Collection, Iterable
from typing import Any, NamedTuple

from langgraph_reminders import ReminderContext, fingerprint, quote
from langgraph_reminders._support.arguments import source
from langgraph_reminders._support.steps import Steps, running_loop, settled
from langgraph_reminders.matching import Rule
from langgraph_reminders.matching._imports import MAX_SENT
from langgraph_reminders.matching._rules import A_PLACE, Place, Survey, is_place

logger = logging.getLogger("langgraph_reminders")

RootOf = Callable[[ReminderContext], Place | Awaitable[Place]]

_MAX_PATH = 1024
_MAX_BOOKS = 256
_LONGEST_WHOLE_LINE = 2000
# A file that only points to others. Where git can't make a link, it writes the link's target into a file.
_POINTER = re.compile(r"(@\S++\s*+)++|(\.{1,2}/)*(AGENTS|CLAUDE)\.md")


class Section(NamedTuple):
    """One text, however many files have it."""

    mark: str
    heading: str
    text: str
    rule: Rule


class RuleBook:
    """One reading of a project. A rule has an id from its path, which outlives an edit, and a mark from its text."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.rules = {fingerprint(rule.path + rule.imported_by)[:8]: rule for rule in survey.rules if is_sent(rule)}
        alike: dict[str, list[Rule]] = {}
        for rule in self.rules.values():
            alike.setdefault(rule.text, []).append(rule)
        sections = {text: _section(rules) for text, rules in alike.items()}
        self.sections = {id: sections[rule.text] for id, rule in self.rules.items()}
        self.always = [id for id, rule in self.rules.items() if rule.always]
        self.by_label = {label(rule.path): self.sections[id] for id, rule in self.rules.items()}
        found = repr((survey.roots, survey.rules, survey.problems))
        self.digest = fingerprint(found, *(rule.text for rule in survey.rules))

    def inside(self, paths: Iterable[str]) -> set[str]:
        """Return how the rules may spell these paths. A backslash may be Windows' slash, or part of a name."""
        found = set()
        for spelling in {spelling for path in paths for spelling in (path, path.strip().replace("\\", "/"))}:
            path = posixpath.normpath(spelling) + "/"
            root = next((root for root in self.survey.roots if path.startswith(root)), "/")
            found.add(path.removeprefix(root).strip("/"))
        return {path for path in found if path.partition("/")[0] not in ("", ".", "..") and len(path) <= _MAX_PATH}

    def matching(self, paths: Iterable[str]) -> list[str]:
        """Return the ids of the rules for these files or folders."""
        inside = [path + end for path in self.inside(paths) for end in ("", "/")]
        return [id for id, rule in self.rules.items() if any(map(rule.applies_to, inside))]


class Shelf:
    """The books that threads are using. A thread remembers its book's digest, so none can get another's.

    Attributes:
        first: The book that was read at once, to report mistakes early, if the root is a folder and no loop runs.
    """

    def __init__(self, root: Place | RootOf, exclude: str | Collection[str]) -> None:
        self._root = root
        self._exclude = exclude
        self._books: dict[str, RuleBook] = {}
        self.first: RuleBook | None = None
        if isinstance(root, str | os.PathLike) and not running_loop():
            self.first = self._read(root)
            for problem in self.first.survey.problems:
                logger.warning("%s", problem)
            self._root = os.path.abspath(os.path.expanduser(root))

    def book(self, ctx: ReminderContext) -> Steps[RuleBook]:
        """Return this turn's rules. If they can't be read, that is an error event, and the last ones stay."""
        turn, digest = ctx.memory.get("book", (None, ""))
        if (book := self._books.get(digest)) and turn == ctx.turn:
            return book
        reported = book.survey.problems if book else []
        last = book or self.first
        try:
            root = (yield from _off_loop(ctx, self._root, ctx)) if callable(self._root) else self._root
            if not is_place(root):
                raise ValueError(f"What root= returns must be {A_PLACE}, not {source(root):.80}.")
            book = yield from _off_loop(ctx, self._read, root)
        except Exception as error:
            if last is None:
                raise
            ctx.report_error(error)
            book = last
        # The agent is about to work without these rules, which the application must be able to see in each thread.
        for problem in book.survey.problems:
            if problem not in reported:
                ctx.report_error(ValueError(problem))
        self._books.pop(book.digest, None)
        self._books[book.digest] = book
        for oldest in list(self._books)[:-_MAX_BOOKS]:
            self._books.pop(oldest, None)
        ctx.memory["book"] = [ctx.turn, book.digest]
        return book

    def _read(self, root: Place) -> RuleBook:
        return RuleBook(Survey(root, self._exclude))


def _off_loop(ctx: ReminderContext, function: Callable[..., Any], *arguments: object) -> Steps[Any]:
    result = (yield asyncio.to_thread(function, *arguments)) if ctx.is_async else function(*arguments)
    return (yield from settled(result))


def is_sent(rule: Rule) -> bool:
    """Return whether a rule has something to say, and some occasion to say it."""
    return bool((rule.always or rule.globs) and rule.text and not _POINTER.fullmatch(rule.text))


def label(path: str, limit: int = 400) -> str:
    """Quote a path, on one line."""
    return quote(path.replace("\n", " "), limit)


def _section(alike: list[Rule]) -> Section:
    scopes = dict.fromkeys(
        ", ".join(rule.globs) + (f" in {rule.folder}" if rule.folder and rule.globs != [f"{rule.folder}**"] else "")
        for rule in alike
    )
    scope = "all your work" if any(rule.always for rule in alike) else label("; ".join(scopes), 1000)
    mark = fingerprint(alike[0].text)[:8]
    heading = f"Project rule {mark}, from {label(alike[0].path)}. Follow it for {scope}:"
    return Section(mark, heading, start_of(alike[0], MAX_SENT), alike[0])


def start_of(rule: Rule, room: int) -> str:
    """Return a rule's text or, if that has over `room` characters, its start and where to find the rest."""
    if len(rule.text) <= room:
        return rule.text
    # Half a line can say the opposite of the whole, so only a very long one is cut.
    line_start = rule.text.rfind("\n", 0, room) + 1
    line = rule.text[line_start:].partition("\n")[0]
    sent = rule.text[: room if len(line) > _LONGEST_WHOLE_LINE else line_start]
    next_line = rule.first_line + sent.count("\n")
    rest = f"Read the rest in the project's file {label(rule.path)}, from line {next_line}, and follow that too."
    return f"{sent.rstrip()}\n\nThis rule is too long to send whole. {rest}".lstrip("\n")
