"""A tool call before it runs, and what came of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.messages import ToolMessage

ToolState = Literal["output-available", "output-error", "output-denied"]


@dataclass(frozen=True, kw_only=True)
class ToolRequest:
    """A call that the model has asked for, and that has not run."""

    name: str
    input: Mapping[str, Any]
    """The arguments as the tool would get them: converted by its schema, with its defaults, as plain JSON.

    Where the tool is unknown, or its schema refuses them, they are as the model gave them.
    """
    call_id: str


@dataclass(frozen=True, kw_only=True)
class Objection:
    """What a hold knows about a call that must not run now. A condition sets it as `ctx.objection`."""

    final: bool = False
    """Whether the model is to give the call up. Otherwise the answer is "not yet"."""
    waits_for: Sequence[str] = ()
    """The tools that the model must call first, one for each look-up that is missing."""


@dataclass(frozen=True, kw_only=True)
class ToolOutcome:
    """A tool call joined with its result."""

    name: str
    """The tool that ran."""
    input: Mapping[str, Any]
    """The arguments that it ran with: the edited ones, if a person edited the call."""
    state: ToolState
    output: str | None = None
    """The result's text, when the state is `"output-available"`."""
    error_text: str | None = None
    """The result's text, when the state is `"output-error"`."""
    reason: str | None = None
    """Why the call was denied, if a reason was given."""
    artifact: Any = None
    executed: bool = True
    """False when the call was denied or cancelled, or a person answered in the tool's place."""
    message: ToolMessage
    delegated: Sequence[str] | None = None
    """The tools that ran inside this one, such as those of a subagent, where they were watched."""

    @property
    def succeeded(self) -> bool:
        """Whether the tool really ran, and ran well."""
        return self.state == "output-available" and self.executed

    @property
    def text(self) -> str:
        """`output`, `error_text` or `reason`, whichever the state has."""
        return self.output or self.error_text or self.reason or ""


OutcomeClassifier = Callable[[ToolOutcome], ToolState | ToolOutcome | None]
