"""A catalogue entry."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from langgraph_reminders._support.arguments import source


@dataclass(frozen=True)
class Skill:
    """Something the agent can read up on.

    Attributes:
        name: What the skill is called.
        description: What it does and when to use it.
        path: Where the agent finds its instructions, if anywhere.
        disable_model_invocation: The skill is for the user alone, so `skills_reminder` never lists it.
    """

    name: str
    description: str
    path: str = ""
    disable_model_invocation: bool = False

    def __post_init__(self) -> None:
        for field in ("name", "description", "path"):
            if not isinstance(value := getattr(self, field), str):
                raise TypeError(f"Skill(): {field} must be a string, not {source(value):.80}.")
        if not self.name.strip():
            raise ValueError("Skill(): name must be filled in. A skill can't be listed if its name is blank.")
        if not isinstance(flag := self.disable_model_invocation, bool):
            raise TypeError(f"Skill(): disable_model_invocation must be True or False, not {source(flag):.80}.")

    @classmethod
    def of(cls, value: object) -> Self:
        """Convert a mapping or an object with `name`, `description` and perhaps `path`.

        Args:
            value: A `Skill`, which is returned as it is, or anything with its fields, such as
                the skill metadata of `deepagents`. `disable-model-invocation` is read too, also
                from its `metadata`. Other fields are ignored.

        Raises:
            TypeError: A field is missing or is not a string.
            ValueError: The name is blank.
        """
        if isinstance(value, cls):
            return value
        name, description = name_and_description(value)
        path = _field(value, "path") or ""
        return cls(name, description, os.fspath(path) if isinstance(path, os.PathLike) else path, is_user_only(value))


def is_user_only(item: object) -> bool:
    """Read `disable-model-invocation`. Of a skill's own fields, `deepagents` keeps only those under `metadata`."""
    return any(
        str(_field(fields, key)).lower() in ("true", "yes", "on", "1")
        for fields in (item, _field(item, "metadata"))
        for key in ("disable-model-invocation", "disable_model_invocation")
    )


def name_and_description(item: object) -> tuple[str, str]:
    """Read the two fields that are matched, from a mapping or an object."""
    name = _field(item, "name")
    description = _field(item, "description")
    for field, value in (("name", name), ("description", description)):
        if not isinstance(value, str):
            problem = f"has no {field}" if value is None else f"has a {field} that is not a string"
            raise TypeError(
                f"{item!r:.80} {problem}. Pass Skill(name, description), or a mapping or an object with those fields."
            )
    return name, description


def _field(item: object, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)
