"""What a result over many runs shows, apart from how a terminal or a page lays it out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Example:
    """A run that is worth opening."""

    id: str
    place: str
    """The file and line that it came from."""
    number: int
    """Its position among the runs that were replayed, from 1."""
    success: bool | None
    fired: int


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """All of it is plain text, which whoever shows it must escape."""

    summary: str
    tables: Sequence[Mapping[str, Sequence[str]]]
    """Each is its columns by title: names first, and then figures. A column with no cells is left out."""
    notes: Sequence[str]
    examples: Sequence[tuple[str, Sequence[Example]]] = field(default_factory=list)
    problems: Sequence[str] = field(default_factory=list)

    def grids(self) -> list[list[tuple[str, ...]]]:
        """Return a header and rows for each table that has any."""
        shown = ([(title, *cells) for title, cells in table.items() if cells] for table in self.tables)
        return [list(zip(*columns, strict=True)) for columns in shown if columns]
