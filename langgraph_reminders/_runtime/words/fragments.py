"""Structured reminder text, rendered to escaped XML."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape, unescape
from textwrap import indent
from typing import Any

from pydantic import BaseModel

_ELEMENT_NAME = re.compile(r"[^\W\d][\w.-]*")
_QUOTED = re.compile("<quoted-data>([^<]*)</quoted-data>")


@dataclass(frozen=True)
class Fragment:
    """A named XML element. Make one with `fragment`, `hint` or `workflow`."""

    name: str
    children: tuple[Any, ...]

    def __str__(self) -> str:
        return render(self)


Structured = Fragment | Mapping[str, Any] | BaseModel
STRUCTURED = (Fragment, Mapping, BaseModel)


def fragment(name: str, *children: Any) -> Fragment:
    """Return an element whose children are text, numbers, mappings, pydantic models, lists or fragments."""
    if not isinstance(name, str) or not _ELEMENT_NAME.fullmatch(name):
        raise ValueError(f"fragment(): name must be an XML element name, such as 'rules', not {name!r}.")
    made = Fragment(name, children)
    if not render(made):
        raise ValueError(f"fragment({name!r}) is empty. Give it at least one child with text.")
    return made


def hint(text: str) -> Fragment:
    """Return a `<hint>` element."""
    return fragment("hint", text)


def workflow(task: str, steps: Sequence[str], *, triggers: Sequence[str] = (), notes: str | None = None) -> Fragment:
    """Return a `<workflow>` element: a task, its steps in order, when it applies, and notes."""
    if not render(task):
        raise ValueError("workflow(): task is blank. Say what the steps achieve.")
    if isinstance(steps, str) or not render(steps):
        raise ValueError(f"workflow({task!r}): steps must be a non-empty list of strings.")
    return fragment(
        "workflow",
        Fragment("task", (task,)),
        Fragment("triggers", _each("trigger", [triggers] if isinstance(triggers, str) else triggers)),
        Fragment("steps", _each("step", steps)),
        Fragment("notes", (notes,)),
    )


def quote(text: object, limit: int | None = 400) -> str:
    """Mark a user's, a tool's or a model's words as data, escaped and cut to `limit` characters."""
    words = str(text).strip()
    if limit is not None and len(words) > limit:
        words = words[:limit].rstrip() + "…"
    return f"<quoted-data>{escape(words, quote=False)}</quoted-data>"


def unquoted(text: str) -> str:
    """Return a reminder's text for a person, with what `quote` marked in quotation marks that it can't close."""
    return _QUOTED.sub(lambda quoted: json.dumps(unescape(quoted[1]), ensure_ascii=False), text)


def render(value: Any) -> str:
    """Return the XML for a structured value. Empty elements are left out."""
    match value:
        case None:
            return ""
        case Fragment(name, children):
            return _element(name, _lines(map(render, children)))
        case BaseModel():
            return render(value.model_dump(mode="json"))
        case Mapping():
            return _lines(_element(str(key), render(child)) for key, child in value.items())
        case list() | tuple() | set() | frozenset():
            items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
            return _lines(render(item if isinstance(item, Fragment) else Fragment("item", (item,))) for item in items)
        case _:
            return escape(str(value).strip(), quote=False)


def _each(name: str, values: Iterable[str]) -> tuple[Fragment, ...]:
    return tuple(Fragment(name, (value,)) for value in values)


def _lines(parts: Iterable[str]) -> str:
    return "\n".join(filter(None, parts))


def _element(name: str, body: str) -> str:
    if not body:
        return ""
    opening = name
    if not _ELEMENT_NAME.fullmatch(name):
        name, opening = "entry", f'entry key="{escape(name)}"'
    if "<" in body:
        body = f"\n{indent(body, '  ')}\n"
    return f"<{opening}>{body}</{name}>"
