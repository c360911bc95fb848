"""Files that change behind the agent's back."""

import asyncio
from collections.abc import Awaitable, Callable
from inspect import isawaitable
from typing import Annotated, Any, Unpack

from pydantic import Field

from langgraph_reminders import Reminder, ReminderContext, ToolOutcome, fingerprint, quote
from langgraph_reminders._catalogue.shell.shell import Step
from langgraph_reminders._support.arguments import Words, checked
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, finding, on_outcome
from langgraph_reminders.prebuilt._expects import subject_of
from langgraph_reminders.prebuilt._paths import normalised, same_file, was_read
from langgraph_reminders.predicates._arguments import Tools, name_test, then
from langgraph_reminders.predicates._toolset import SHELLS, EffectsOf, Toolset

Version = Annotated[Callable[[str], object], Field(description="a function from a path to its version")]

# Paths are kept whole, to ask for their versions, so both limits bound the ledger.
_WATCHED_FILES = 25
_MAX_PATH_BYTES = 300


@checked
def file_changed(
    version: Version,
    *,
    tools: Tools = ("read_file", "edit_file", "write_file", "delete"),
    path_key: Words = "file_path",
    shell: Tools = SHELLS,
    root: Words | None = None,
    effects: EffectsOf | None = None,
    **options: Unpack[Options],
) -> Reminder:
    """Speak up when one of the last 25 files that the agent read or wrote has changed since.

    Args:
        version: A sync or async function from a path, as the agent spelled it, to anything that changes
            with the file, such as its modification time. An `OSError` counts as a version.
        tools: The tools after which the agent knows a file.
        path_key: Their argument with the path.
        shell: The tools that run commands. A file that one of them shows counts as read again.
        root: Where relative paths start. By default, the agent's backend tells.
        effects: Says what a call to a tool of your own does.
        **options: Those of `reminder()`.
    """
    shows_file = name_test(tools)
    toolset = Toolset(shell=shell, path_key=path_key, effects=effects)

    @on_outcome
    def watch(ctx: ReminderContext, outcome: ToolOutcome) -> Awaitable[None] | None:
        path = outcome.input.get(path_key)
        files = ctx.memory.get("files", [])
        if outcome.succeeded and shows_file(outcome.name) and _is_watchable(path):
            paths = [str(path)]
        else:  # A shell spells paths its own way, so it only renews files that are watched. Its changes are news.
            shown = (step.reads if isinstance(step, Step) else step.paths for step in toolset.done(outcome))
            seen = {path for paths in shown for path in paths}
            paths = [file[0] for file in files if any(same_file(file[0], path, root) for path in seen)]

        def remember(versions: list[str]) -> None:
            same = {normalised(path, root) for path in paths}
            others = [file for file in files if normalised(file[0], root) not in same]
            ctx.memory["files"] = [*others, *map(list, zip(paths, versions, strict=True))][-_WATCHED_FILES:]

        return then(_versions(ctx, version, paths), remember) if paths else None

    def find(ctx: ReminderContext) -> Facts | Awaitable[Facts]:
        files = ctx.memory.get("files", [])

        def compare(versions: list[str]) -> Facts:
            changed = [path for (path, known), current in zip(files, versions, strict=True) if known != current]
            ctx.memory["files"] = [file for file in files if file[0] not in changed]  # Silent until it is read again.
            ctx.subject = subject_of(normalised(path, root) for path in changed)
            return {"paths": ", ".join(quote(path, 200) for path in changed)} if changed else None

        return then(_versions(ctx, version, [path for path, _ in files]), compare) if files else None

    return build(
        "Changed since you last read it: {paths}. Read it again before you rely on it or edit it.",
        options,
        found=finding("a file that the agent knows has changed", find),
        expects=was_read(Toolset(read=tools, shell=shell, path_key=path_key, effects=effects), root),
        observe=watch,
        name="file-changed",
        target=EVERY_CALL,
    )


def _is_watchable(path: object) -> bool:
    return isinstance(path, str) and path.isprintable() and 0 < len(path.encode()) <= _MAX_PATH_BYTES


def _versions(ctx: ReminderContext, version: Version, paths: list[str]) -> list[str] | Awaitable[list[str]]:
    """Fingerprint each path's version. A sync function in a sync graph costs no thread and no event loop."""

    def ask() -> list[Any]:
        return [_version_of(version, path) for path in paths]

    async def settle(asked: list[Any] | None) -> list[str]:
        results = await asyncio.to_thread(ask) if asked is None else asked  # It may well touch the disk.
        return await asyncio.gather(*map(_settled, results))

    if ctx.is_async:
        return settle(None)
    asked = ask()
    return settle(asked) if any(map(isawaitable, asked)) else list(map(_mark, asked))


def _version_of(version: Version, path: str) -> object:
    try:
        return version(path)
    except OSError as error:
        return type(error).__name__


async def _settled(result: Any) -> str:
    try:
        return _mark(await result if isawaitable(result) else result)
    except OSError as error:
        return _mark(type(error).__name__)


def _mark(version: object) -> str:
    # Most versions are a time or a hash, and text is much quicker to fingerprint than JSON.
    return fingerprint(str(version) if isinstance(version, int | float) else version)
