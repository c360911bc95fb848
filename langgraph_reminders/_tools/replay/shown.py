"""What every result has in common: `print`, rich and Jupyter can show it."""

from abc import ABC, abstractmethod
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from langgraph_reminders._tools.replay import page

if TYPE_CHECKING:
    from rich.console import RenderableType


class Shown(ABC):
    @abstractmethod
    def _summary(self) -> str:
        """Return a line of plain text."""

    @abstractmethod
    def _body(self) -> str:
        """Return the rest as HTML."""

    @abstractmethod
    def __rich__(self) -> "RenderableType": ...

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._summary()}>"

    def __str__(self) -> str:
        from langgraph_reminders._tools.replay import terminal

        return terminal.as_text(self)

    def _repr_html_(self) -> str:
        return page.fragment(f"<p><b>{escape(self._summary())}</b></p>{self._body()}")


class Saved(Shown):
    _title: ClassVar[str]

    def to_html(self) -> str:
        """Return one self-contained page, with no script and no request."""
        return page.document(self._summary(), self._body(), self._title)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page to a file."""
        Path(path).expanduser().write_text(self.to_html(), encoding="utf-8")
