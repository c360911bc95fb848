"""Files that change behind the agent's back."""

import asyncio
from collections.abc import Awaitable, Callable
from inspect import isawaitable
from typing import Annotated, Any, Unpack

from langgraph_reminders import Reminder, ReminderContext, ToolOutcome, fingerprint, quote
from langgraph_reminders._arguments import Must, Words, checked
from langgraph_reminders.prebuilt._build import EVERY_CALL, Facts, Options, build, finding, on_outcome
from langgraph_reminders.prebuilt._paths import normalised
from langgraph_reminders.predicates._arguments import Tools, name_test, then

Version = Annotated[Callable[[str], object], Must("a function from a path to its version", Callable)]

# Paths are kept whole, to ask for their versions, so both limits bound the ledger.
_WATCHED_FILES = 25
_MAX_PATH_BYTES = 300


@checked
def file_changed(
    version: Version,
    *,
    tools: Tools = ("read_file", "edit_file", "write_file", "delete"),
    path_key: Words = "file_path",
    **options: Unpack[Options],
) -> Reminder:
    """Speak up when one of the last 25 files that the agent read or wrote has changed since.

    Args:
        version: A sync or async function from a path, as the agent spelled it, to anything that changes
            with the file, such as its modification time. An `OSError` counts as a version.
        tools: The tools after which the agent knows a file.
        path_key: Their argument with the path.
        **options: Those of `reminder()`.
    """
    shows_file = name_test(tools)

    @on_outcome
    def watch(ctx: ReminderContext, outcome: ToolOutcome) -> Awaitable[None] | None:
        path = outcome.input.get(path_key)
        if not (outcome.succeeded and shows_file(outcome.name) and _is_watchable(path)):
            return None

        def remember(versions: list[str]) -> None:
            same = normalised(str(path))
            others = [file for file in ctx.memory.get("files", []) if normalised(file[0]) != same]
            ctx.memory["files"] = [*others, [path, *versions]][-_WATCHED_FILES:]

        return then(_versions(ctx, version, [str(path)]), remember)

    def find(ctx: ReminderContext) -> Facts | Awaitable[Facts]:
        files = ctx.memory.get("files", [])

        def compare(versions: list[str]) -> Facts:
            changed = [path for (path, known), current in zip(files, versions, strict=True) if known != current]
            ctx.memory["files"] = [file for file in files if file[0] not in changed]  # Silent until it is read again.
            return {"paths": ", ".join(quote(path, 200) for path in changed)} if changed else None

        return then(_versions(ctx, version, [path for path, _ in files]), compare) if files else None

    return build(
        "Changed since you last read it: {paths}. Read it again before you rely on it or edit it.",
        options,
        found=finding("a file that the agent knows has changed", find),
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
