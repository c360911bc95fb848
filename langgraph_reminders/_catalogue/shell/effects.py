"""Which files a call reads and changes, and which commands it runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

FILE_FIELDS = ("reads", "writes", "edits", "touches", "deletes")


@dataclass(frozen=True, kw_only=True)
class Effects:
    """What a tool call does. Return one from an `effects=` function to describe a tool of your own.

    Example:
        >>> def effects(call):
        ...     return Effects(edits=[call.input["module"]]) if call.name == "refactor" else None
    """

    reads: Sequence[str] = ()
    """The files whose text it shows, whole or in part."""
    writes: Sequence[str] = ()
    """The files whose whole text it gives."""
    edits: Sequence[str] = ()
    """The files that it changes in place."""
    touches: Sequence[str] = ()
    """The files that it changes with no need to know their text, as by appending or copying."""
    deletes: Sequence[str] = ()
    commands: Sequence[Sequence[str]] = ()
    """The commands that it runs, each as a list of words."""

    def __post_init__(self) -> None:
        for name in FILE_FIELDS:
            paths = getattr(self, name)
            if paths != () and not (isinstance(paths, list | tuple) and all(isinstance(path, str) for path in paths)):
                raise TypeError(f"Effects(): {name} must be a list of strings, not {paths!r:.80}.")
        if any(isinstance(words, str) or not words for words in self.commands):
            raise TypeError("Effects(): commands must be lists of words, as in [['git', 'push']].")

    @property
    def changes(self) -> Sequence[str]:
        """The files that it writes, edits, touches or deletes."""
        return (*self.writes, *self.edits, *self.touches, *self.deletes)

    @property
    def paths(self) -> Sequence[str]:
        """The files that it reads or changes."""
        return (*self.reads, *self.changes)


def by_field(files: Iterable[tuple[str, str | None]]) -> dict[str, Any]:
    """Turn paths, each after the name of its field, into arguments of `Effects`."""
    fields: dict[str, list[str]] = {}
    for field, path in files:
        if path:
            fields.setdefault(field, []).append(path)
    return fields


def merged(parts: Sequence[Effects]) -> Effects:
    if len(parts) == 1:
        return parts[0]
    files = {name: tuple(dict.fromkeys(path for part in parts for path in getattr(part, name))) for name in FILE_FIELDS}
    return Effects(**files, commands=tuple(words for part in parts for words in part.commands))
