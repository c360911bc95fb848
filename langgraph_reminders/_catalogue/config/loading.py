"""Finding the files, and laying each over those before it."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from langgraph_reminders._catalogue.config.periodic import PERIODIC, combined, periodic
from langgraph_reminders._catalogue.config.problems import BrokenFileError, Problem
from langgraph_reminders._catalogue.config.python_file import run_python
from langgraph_reminders._catalogue.config.schema import Settings
from langgraph_reminders._catalogue.config.text import parse_toml, read_config
from langgraph_reminders._catalogue.config.toml_file import Entry, expanded, read_document
from langgraph_reminders._catalogue.config.when import Rules
from langgraph_reminders._catalogue.rules import Records
from langgraph_reminders._runtime.adapters.reminders import Reminders
from langgraph_reminders._runtime.transcript.errors_in_text import errors_in_text
from langgraph_reminders._runtime.words.outcome import ToolOutcome, ToolState
from langgraph_reminders._runtime.words.reminder import MAX_NAME, Reminder, reminder
from langgraph_reminders._support.names import nearest
from langgraph_reminders.predicates import always


def load_reminders(*paths: str | os.PathLike[str], missing_ok: bool = False) -> list[Reminder]:
    """Read reminders from TOML files and drop-in folders, for `Reminders`.

    In a folder, each `*.toml` is read and each `*.py` is **run**, in order of name. Subfolders, and names
    that start with `.` or `_`, are left alone. A later reminder replaces an earlier one of the same name.

    Args:
        *paths: Files and folders, from the most general to the most specific.
        missing_ok: Skip the paths that don't exist, such as a user's optional folder.

    Raises:
        ValueError: One of `paths` is missing, or a file has mistakes. The message has a line for each, with the
            file, the entry, the cause and the nearest valid name.

    Example:
        >>> reminders = Reminders(load_reminders("~/.myapp/reminders", "reminders.toml"))  # doctest: +SKIP
    """
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise TypeError(f"load_reminders() takes one or more paths, not {paths!r}. For a list, write *paths.")
    layers = Layers()
    # Skipping a broken file would let through the calls that its rules forbid.
    if errors := list(layers.read(paths, missing_ok=missing_ok)):
        problems = [problem for error in errors for problem in error.problems]
        raise BrokenFileError(*problems) from errors[0].__cause__
    return layers.reminders


_CALENDAR = ("date", "time", "month", "year", "season")
# The setting travels on the reminders, so files that declare none need one that never fires.
_CARRIER = reminder("errors_in_text", when=~always())


def _by_status(outcome: ToolOutcome) -> ToolState:
    return outcome.state


@dataclass(frozen=True)
class Loaded:
    reminder: Reminder
    path: Path
    overrides: Path | None
    enabled: bool
    description: str | None


class Layers:
    """The reminders in force after the files read so far. A file counts whole or not at all."""

    def __init__(self) -> None:
        self.files: list[Path] = []
        self._loaded: dict[Hashable, Loaded] = {}
        self._settings = Settings()
        self._preset: Reminder | None = None
        self._records: dict[str, Records] = {}

    @property
    def loaded(self) -> list[Loaded]:
        return [loaded for loaded in self._loaded.values() if loaded.enabled]

    @property
    def disabled(self) -> list[Loaded]:
        return [loaded for loaded in self._loaded.values() if not loaded.enabled]

    @property
    def errors_in_text(self) -> bool | list[str]:
        setting = self._settings.errors_in_text
        return True if setting is None else setting

    @property
    def reminders(self) -> list[Reminder]:
        reminders = [loaded.reminder for loaded in self.loaded]
        if (setting := self.errors_in_text) is True:
            return reminders
        classify = _by_status if setting is False else errors_in_text(*setting)
        return [replace(declared, classify_outcome=classify) for declared in reminders or [_CARRIER]]

    def read(self, paths: Iterable[str | os.PathLike[str]], *, missing_ok: bool = False) -> Iterator[BrokenFileError]:
        """Add each file in turn, and yield the error of each broken one."""
        for given in paths:
            try:
                files = _files(_checked_path(given), missing_ok)
            except BrokenFileError as error:
                yield error
                continue
            for file in files:
                try:
                    self.add(read_config(file), file)
                except BrokenFileError as error:
                    yield error

    def add(self, text: str, path: Path) -> None:
        """Add one file, given its text, or raise `BrokenFileError` and change nothing."""
        rules = Rules(records=dict(self._records))
        if path.suffix.lower() == ".py":
            settings = Settings()
            entries = list(map(Entry, run_python(text, path)))
        else:
            settings, entries = read_document(parse_toml(text, path), path, rules)
        if len(entries) == 1 and entries[0].reminder.name is None and path.stem.isprintable():
            name = path.stem[:MAX_NAME]
            entries = [entries[0]._replace(reminder=replace(entries[0].reminder, name=name, key=name))]
        self.lay(settings, entries, path)
        self._records = rules.records

    def lay(self, settings: Settings, entries: list[Entry], path: Path) -> None:
        """Lay what one file declares over the files before it."""
        _check_identities([entry.reminder for entry in entries], settings, path)
        self.files.append(path)
        self._apply(settings, path)
        for entry in entries:
            self._put(entry, path)

    def _apply(self, settings: Settings, path: Path) -> None:
        self._settings = combined(self._settings, settings)
        current = self._loaded.get(PERIODIC)
        # A model alone changes the reminder that settings made, but not one that a file declared in full.
        remodels = settings.reminder_model and current and current.reminder is self._preset
        if settings.periodic_reminder is False:
            self._loaded.pop(PERIODIC, None)
        elif settings.periodic_reminder or settings.reminder_mode or remodels:
            self._preset = periodic(self._settings)
            self._put(Entry(self._preset), path)

    def _put(self, entry: Entry, path: Path) -> None:
        declared = entry.reminder
        identity = declared.name or _declaration(declared)
        earlier = self._loaded.get(identity)
        # These have the zone in their names, but a project that sets another zone wants one date, not two.
        if (kind := declared.key.partition(":")[0]) in _CALENDAR:
            for key, other in list(self._loaded.items()):
                if key != identity and other.path != path and other.reminder.key.partition(":")[0] == kind:
                    earlier = self._loaded.pop(key)
        overrides = earlier.path if earlier else None
        self._loaded[identity] = Loaded(declared, path, overrides, entry.enabled, entry.description)


def _declaration(unnamed: Reminder) -> Hashable:
    """Only a repeat of the same declaration is the same reminder. Two functions can have one name, or none."""
    functions = () if unnamed.when is None else tuple(map(id, unnamed.when._functions))
    return (unnamed.text, repr(unnamed.when), functions, unnamed.targets) if isinstance(unnamed.text, str) else unnamed


def _checked_path(given: str | os.PathLike[str]) -> Path:
    # An unset variable gives "", which `Path` takes for the current folder, whose Python files would run.
    if not os.fspath(given).strip():
        raise BrokenFileError(Problem(Path('""'), None, 'is not a path. For the current folder, write ".".'))
    return expanded(Path(given))


def _files(path: Path, missing_ok: bool) -> list[Path]:
    try:
        if path.is_dir():
            return sorted(filter(_is_drop_in, path.iterdir()), key=lambda file: (file.name.casefold(), file.name))
        if path.exists():
            return [path]
        if missing_ok:
            return []
        near = nearest(path.name, os.listdir(path.parent), cutoff=0.8) if path.parent.is_dir() else None
    except OSError as error:
        raise BrokenFileError(Problem(path, None, f"can't be read: {error.strerror or error}.")) from error
    raise BrokenFileError(Problem(path, None, "does not exist." + (f" Did you mean {near!r}?" if near else "")))


def _is_drop_in(path: Path) -> bool:
    if path.suffix.lower() not in (".toml", ".py") or path.name.startswith((".", "_")):
        return False
    return path.is_file() or not path.exists()  # A dangling link is reported, rather than passed over.


def _check_identities(reminders: list[Reminder], settings: Settings, path: Path) -> None:
    names = Counter(item.name for item in reminders if item.name)
    causes = [f"{n} reminders are named {name!r}. Give each its own name." for name, n in names.items() if n > 1]
    if PERIODIC in names and (settings.reminder_mode or settings.reminder_model or settings.periodic_reminder is False):
        causes.append(f"both the settings and an entry describe the reminder {PERIODIC!r}. Keep one of them.")
    if not causes:
        try:
            check_together(reminders)
        except ValueError as error:
            causes.append(str(error))
    if causes:
        raise BrokenFileError(*(Problem(path, None, cause) for cause in causes))


def check_together(reminders: list[Reminder]) -> None:
    """Raise what `Reminders` would, short of the model and window that only the application can supply."""
    Reminders(reminders, model="any:model", context_window=1)
