"""A project's rule files, each delivered when the agent first touches a file that it is for."""

from bisect import bisect_left
from collections.abc import Awaitable, Iterable
from dataclasses import replace
from typing import Annotated, Unpack

from pydantic import PlainValidator

from langgraph_reminders import Reminder, ReminderContext
from langgraph_reminders._migration import take_touched
from langgraph_reminders._support.arguments import SomeTexts, Texts, checked
from langgraph_reminders._support.steps import Steps, start
from langgraph_reminders.matching._rules import Place, is_place
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, finding
from langgraph_reminders.prebuilt._rule_book import RootOf, RuleBook, Shelf, start_of
from langgraph_reminders.prebuilt._rules_known import REMOVED, REPLACED, known, note_prompt, note_read
from langgraph_reminders.predicates._arguments import Tools
from langgraph_reminders.predicates._toolset import SHELLS, EffectsOf, Toolset

# A file is in play if one of the last three steps that touched files did so, at most ten steps ago.
_RECENT_TOUCHES = 3
_RECENT_STEPS = 10
_ROOM = 95_000  # The characters of one delivery, which leaves some of a reminder's 100,000 for the wording.
_MEMORY = 65_536  # Enough for 1,000 rules that are all in play.


def _place_or_function(root: object) -> object:
    if not (callable(root) or is_place(root)):
        raise ValueError('a folder, such as ".", a backend, (backend, folder) or a function of the context')
    return root


_Root = Annotated[Place | RootOf, PlainValidator(_place_or_function)]


@checked
def rule_files(
    root: _Root,
    hold: bool = False,
    *,
    exclude: Texts = (),
    read: Tools = "read_file",
    write: Tools = "write_file",
    edit: Tools = "edit_file",
    shell: Tools = SHELLS,
    path_key: SomeTexts = "file_path",
    effects: EffectsOf | None = None,
    **options: Unpack[Options],
) -> Reminder:
    """Follow the rules that a project keeps for coding agents: `AGENTS.md`, and those of Cursor, Copilot and others.

    A rule is sent when the agent first touches a file that it is for, or at once if it always applies, unless the model
    has it already. The files are read at each turn, as `matching.load_rules` reads them.

    Args:
        root: The project's folder, a `deepagents` backend, `(backend, folder)`, or a function of the context that
            returns one. A path in a call may be relative to it, absolute, or virtual, as in `/src/a.py`.
        hold: Hold a call that changes a file whose rule the model has not seen.
        exclude: Globs for the rule files to leave out, such as `"examples/"`.
        read: The tools that read a file.
        write: The tools that write one.
        edit: The tools that edit one.
        shell: The tools that run a shell command.
        path_key: The arguments that hold a path, or a list of paths.
        effects: Says what a call of your own tools reads and changes.
        **options: Those of `reminder()`.
    """
    toolset = Toolset(read=read, write=write, edit=edit, shell=shell, path_key=path_key, effects=effects)
    wording = options.get("text")
    project = ProjectRules(Shelf(root, exclude), toolset, wording if isinstance(wording, str) else "{rules}")
    found = finding("a rule that applies is not in context", lambda ctx: start(project.find(ctx)))
    target = (*EVERY_CALL, "tool-call") if hold else EVERY_CALL
    made = build("{rules}", options, found=found, observe=project, name="rule-files", target=target)
    return replace(made, max_memory=made.max_memory + _MEMORY)


class ProjectRules:
    """The observer that notes which rules a thread needs, and the condition that finds those that it lacks.

    Its memory has `recent`, the latest steps that touched files, each with its rules, and `held`, the marks that a
    hold is delivering at this very boundary.
    """

    def __init__(self, shelf: Shelf, toolset: Toolset, wording: str) -> None:
        self.shelf = shelf
        self._toolset = toolset
        self._wording = wording

    def __call__(self, ctx: ReminderContext) -> Awaitable[None] | None:
        return start(self._observe(ctx))

    def _observe(self, ctx: ReminderContext) -> Steps[None]:
        memory = ctx.memory
        outcome = ctx.tool_outcome
        last_book = ctx.memory.get("book")
        book = yield from self.shelf.book(ctx)
        if memory["book"] != last_book:
            note_prompt(ctx, book)
        memory.pop("held", None)
        if earlier := take_touched(memory):
            _touch(ctx, earlier)
        if outcome and outcome.executed and (done := self._toolset(outcome)).paths:
            _touch(ctx, book.matching(done.paths))
            note_read(ctx, book, outcome, book.inside(done.reads))

    def find(self, ctx: ReminderContext) -> Steps[Facts]:
        changes = self._toolset(ctx.tool_request).changes if ctx.tool_request else ()
        # With no book, the observer has just failed to read one, and has said so.
        if not (changes if ctx.tool_request else "book" in ctx.memory):
            return None
        book = yield from self.shelf.book(ctx)
        ids = book.matching(changes) if changes else [*book.always, *_in_play(ctx)]
        if not (lacking := _lacking(ctx, book, ids, with_edits=not changes)):
            return None
        sent = self._fitting(ctx, lacking) or self._start_of_first(ctx, book, lacking)
        if changes:
            _touch(ctx, ids)
            ctx.memory["held"] = [*ctx.memory.get("held", ()), *sent]
        return {"rules": "\n\n".join(sent.values())}

    def _fitting(self, ctx: ReminderContext, lacking: dict[str, str]) -> dict[str, str]:
        """Take each text that there is room for."""
        taken: dict[str, str] = {}
        for key, text in lacking.items():
            if self._fits(ctx, "\n\n".join([*taken.values(), text])):
                taken[key] = text
        return taken

    def _start_of_first(self, ctx: ReminderContext, book: RuleBook, lacking: dict[str, str]) -> dict[str, str]:
        """No text fits the budget, so cut one. If not even its file's name fits, it is reported as dropped."""
        mark, text = next(iter(lacking.items()))
        section = next((section for section in book.sections.values() if section.mark == mark), None)
        if section is None or ctx.tool_request:  # The budget doesn't limit a hold.
            return {mark: text}

        def cut(room: int) -> str:
            return text.removesuffix(section.text) + start_of(section.rule, room)

        rooms = range(min(len(section.rule.text), len(section.text)))
        too_much = bisect_left(rooms, True, key=lambda room: not self._fits(ctx, cut(room)))
        return {mark: cut(max(too_much - 1, 0))}

    def _fits(self, ctx: ReminderContext, rules: str) -> bool:
        return len(rules) <= _ROOM and ctx.fits(self._wording.replace("{rules}", rules))


def _touch(ctx: ReminderContext, ids: list[str]) -> None:
    recent = ctx.memory.get("recent", [])
    if recent and recent[-1][0] == ctx.total_steps:
        ids = list(dict.fromkeys([*recent.pop()[1], *ids]))
    ctx.memory["recent"] = [*recent, [ctx.total_steps, ids]][-_RECENT_TOUCHES:]


def _in_play(ctx: ReminderContext) -> list[str]:
    return [id for step, ids in ctx.memory.get("recent", ()) if ctx.total_steps - step <= _RECENT_STEPS for id in ids]


def _lacking(ctx: ReminderContext, book: RuleBook, ids: Iterable[str], *, with_edits: bool) -> dict[str, str]:
    """Return the texts to send, by mark: those of these rules that the model lacks, and news of any that it has."""
    marks = known(ctx, book)
    stale = [file for file, mark in marks.items() if file not in book.by_label or book.by_label[file].mark != mark]
    has = {mark for file, mark in marks.items() if file not in stale} | set(ctx.memory.get("held", ()))
    wanted = [book.sections[id] for id in ids if id in book.sections]
    edited = {file: book.by_label.get(file) for file in stale}
    wanted += [section for section in edited.values() if section and with_edits]
    texts = {section.mark: f"{section.heading}\n{section.text}" for section in wanted if section.mark not in has}
    for file, section in edited.items():
        if section and section.mark in texts:
            texts[section.mark] = f"{REPLACED.format(file)}\n{texts[section.mark]}"
        elif with_edits and file not in has:
            texts[file] = (REPLACED if section else REMOVED).format(file)
    return texts
