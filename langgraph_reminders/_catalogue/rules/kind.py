"""A kind of record, and the part that each tool plays for it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from langgraph_reminders._catalogue.rules.keys import Mentions
from langgraph_reminders.predicates._arguments import name_test


class Guarded(NamedTuple):
    """The tools that a rule guards with a kind, and the arguments in which their calls give its key."""

    includes: Callable[[str], object]
    arguments: Sequence[str]


@dataclass(frozen=True)
class Kind:
    """What `records()` declares, and what the rules that use it add.

    Attributes:
        tools: The sources, whose results are kept.
        fetched_with: The name of the look-up that rules call themselves.
        sees_artifacts: Whether to read what the model is not shown.
        fields: Those that the rules read, or `None` if one of them uses a record whole.
    """

    name: str
    key: Sequence[str]
    tools: Sequence[str]
    stale_after: Sequence[str]
    fetched_with: str | None
    keeps_first: bool
    max_bytes: int
    sees_artifacts: bool
    fields: frozenset[str] | None = None
    guarded: Sequence[Guarded] = ()

    @cached_property
    def is_source(self) -> Callable[[str], object]:
        return name_test(self.tools)

    @cached_property
    def makes_stale(self) -> Callable[[str], object]:
        return name_test(self.stale_after)

    def is_guarded(self, tool: str) -> bool:
        return any(guarded.includes(tool) for guarded in self.guarded)

    def writes(self, tool: str) -> bool:
        """Return whether we are told that a tool changes these records. A rule may also guard its own `fetch`."""
        return tool != self.fetched_with and bool(self.makes_stale(tool) or self.is_guarded(tool))

    def reads(self, tool: str) -> bool:
        """Return whether a tool gives these records, and is not known to change them."""
        return bool(self.is_source(tool)) and not self.writes(tool)

    @cached_property
    def look_ups(self) -> list[str]:
        """Return the tools that are taken only to read: `fetch`, and the first other source that is no write.

        With none, the records are receipts, which only the writes themselves return.
        """
        others = [tool for tool in self.tools if self.reads(tool) and tool != self.fetched_with]
        return [*filter(None, [self.fetched_with]), *others[:1]]

    @cached_property
    def is_look_up(self) -> Callable[[str], object]:
        matches = name_test(self.look_ups)
        return lambda tool: matches(tool) and not self.writes(tool)

    def may_write(self, tool: str) -> bool:
        """Any source but the look-up may be a write that returns its record."""
        return self.writes(tool) or bool(self.is_source(tool) and not self.is_look_up(tool))

    def is_indirect(self, tool: str) -> bool:
        """Return whether a source may say less about a record than the look-up would."""
        return bool(self.look_ups) and not self.is_look_up(tool)

    def mentions(self, arguments: Mapping[str, Any]) -> Mentions:
        return Mentions(arguments, [self.key, *(guarded.arguments for guarded in self.guarded)])
