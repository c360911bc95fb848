"""A rule's text, with `{order.status}` for the values that it quotes."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from langgraph_reminders import quote
from langgraph_reminders._catalogue.rules.syntax import Use
from langgraph_reminders._support.names import unknown

_BRACES = re.compile(r"\{\{|\}\}|\{\s*([A-Za-z_][^{}\n]*)\}")
_FIELD = re.compile(r"""\.([\w-]+)|\[(\d+)\]|\["([^"]+)"\]|\['([^']+)'\]""")
_PATH = re.compile(rf"\w+(?:{_FIELD.pattern})*")
_MAX_VALUE = 200


class Template:
    """A text over the variables `names`. A mistake in a placeholder raises `ValueError`."""

    def __init__(self, text: str, names: Collection[str]) -> None:
        self._text = text
        self.uses: list[Use] = []
        for found in _BRACES.finditer(text):
            if found[1] is None:
                continue
            if not _PATH.fullmatch(found[1].strip()):
                raise ValueError(
                    f"{found[0]:.80} is no placeholder. Write a name and its fields, such as {{args.items.0.price}} "
                    'or {order["Due date"]}, or double the braces to show them.'
                )
            path = _steps(found[1])
            if path[0] not in names:
                raise ValueError(f"{found[0]:.80}: {unknown('name', path[0], names)}")
            self.uses.append(Use(path))

    def __call__(self, variables: Mapping[str, Any]) -> str:
        def replacement(found: re.Match[str]) -> str:
            if found[1] is None:  # A doubled brace stands for one.
                return found[0][0]
            return _filled(found[1], variables)

        return _BRACES.sub(replacement, self._text)


def _steps(path: str) -> tuple[str, ...]:
    return tuple("".join(spellings) for spellings in _FIELD.findall(f".{path}"))


def _filled(path: str, value: Any) -> str:
    for step in _steps(path):
        members = {str(place): item for place, item in enumerate(value)} if isinstance(value, list) else value
        if not isinstance(members, Mapping) or step not in members:
            return "(not given)"
        value = members[step]
    return shown(value)


def shown(value: object) -> str:
    is_json = value is None or isinstance(value, bool | dict | list)
    return quote(json.dumps(value, ensure_ascii=False, default=str) if is_json else value, _MAX_VALUE)
