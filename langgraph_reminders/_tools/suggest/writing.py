"""Rules as a TOML file for a person to review. Whatever comes from the logs goes in as a string or a comment."""

import json
import re
import textwrap
from collections.abc import Collection, Iterator
from itertools import count
from typing import Any

import tomlkit

from langgraph_reminders._catalogue.rules import records
from langgraph_reminders._runtime.words.fragments import quote
from langgraph_reminders._support.names import tool_name
from langgraph_reminders._tools.replay.text import printable
from langgraph_reminders._tools.suggest.calls import Kind
from langgraph_reminders._tools.suggest.evidence import Evidence, Probe
from langgraph_reminders._tools.suggest.learning import Condition, Rule
from langgraph_reminders.prebuilt import tool_rule

_TYPES = {bool: "bool", int: "int", str: "string", list: "list"}


def comment(*paragraphs: str) -> str:
    lines = (textwrap.wrap(printable(text), 118, break_long_words=False, break_on_hyphens=False) for text in paragraphs)
    return "".join(f"# {line}\n" for wrapped in lines for line in wrapped)


def table(name: str, keys: dict[str, Any]) -> str:
    return f"[[{name}]]\n" + "".join(f"{key} = {_spelled(value)}\n" for key, value in keys.items())


def _spelled(value: Any) -> str:
    match value:
        case dict():
            return "{ " + ", ".join(f"{key} = {_spelled(item)}" for key, item in value.items()) + " }"
        case list():
            return f"[{', '.join(map(_spelled, value))}]"
    return tomlkit.string(value, literal='"' in value and "'" not in value).as_string()


class Writer:
    """Gives each rule its `[[prebuilt]]` entry, and keeps the `[[records]]` that they use."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._records: dict[Kind, str] = {}
        self._names: list[str] = []

    def records(self) -> Iterator[str]:
        for (source, key), name in self._records.items():
            yield table("records", {"name": name, "tools": [source]} | ({"key": key[0]} if key else {}))

    def entry(self, rule: Rule) -> dict[str, Any]:
        (kind, argument), path, _ = rule.condition
        word = re.sub(r"\W|^(?=\d)", "_", kind.source, flags=re.ASCII)
        wanted = word if _is_free(word) else f"{word}_result"
        record = self._records.setdefault(kind, _unused(wanted, self._records.values()))
        self._names.append(_unused(f"{word}-{'first' if path is None else 'result'}", self._names))
        tools = sorted(rule.held)
        entry = {
            "use": "tool_rule",
            "name": self._names[-1],
            "tool": tools if tools[1:] else tools[0],
            "text": _text(record, rule.condition),
            "using": [record if argument == kind.key else {"name": record, "by": argument[0]}],
        }
        if path is not None:
            types = set().union(*(self._evidence.types[Probe(tool, rule.condition.link, path)] for tool in tools))
            entry["require"] = _test(record, rule.condition, is_regular=len(types) == 1)
        return entry | {"enforce": "advise"}


def _is_free(word: str) -> bool:
    """Ask the rules themselves whether a record or a field can have this name. CEL reserves many, such as `package`."""
    try:
        tool_rule("tool", "text", require=f"{word}.{word} == 1", using=[records(word, tools="look_up")])
    except ValueError:
        return False
    return True


def _unused(name: str, taken: Collection[str]) -> str:
    return next(each for number in count(1) if (each := name if number == 1 else f"{name}_{number}") not in taken)


def _test(record: str, condition: Condition, *, is_regular: bool) -> str:
    """Return the CEL. A field that is missing, or of another type, must break the rule and not raise an error."""
    guards = []
    subject = record
    for step in condition.path or ():
        literal = json.dumps(step, ensure_ascii=False)
        if isinstance(step, int):
            guards.append(f"type({subject}) == list && size({subject}) > {step}")
        else:
            guards.append(f"type({subject}) == map && {literal} in {subject}")
        subject += f".{step}" if _is_free(str(step)) else f"[{literal}]"
    values = condition.values
    if is_regular:
        return f"{subject} in [{', '.join(values)}]" if values[1:] else f"{subject} == {values[0]}"
    either = " || ".join(_guarded(subject, json.loads(value)) for value in values)
    return " && ".join([*guards, f"({either})" if values[1:] else either])


def _guarded(subject: str, value: Any) -> str:
    if isinstance(value, list):
        tests = [f"size({subject}) == {len(value)}"]
        tests += [_guarded(f"{subject}[{index}]", each) for index, each in enumerate(value)]
    else:
        tests = [f"{subject} == {json.dumps(value, ensure_ascii=False)}"]
    return " && ".join([f"type({subject}) == {_TYPES[type(value)]}", *tests])


def _text(record: str, condition: Condition) -> str:
    (kind, argument), path, values = condition
    source = tool_name(kind.source) + "".join(f" for the same {tool_name(name)}" for name in argument)
    if path is None:
        return _literal(f"Call {source} before you make this call, and check what it returns.")
    steps = ".".join(map(str, path))
    wanted = " or ".join(quote(json.loads(value) if value.startswith('"') else value) for value in values)
    needs = _literal(f"This call needs {source} to give {wanted}{f' as its {tool_name(steps)}' if path else ''}.")
    is_quotable = all(re.fullmatch(r"[\w-]+", str(step)) for step in path)
    return f"{needs} It gave {{{record}{'.' * bool(path)}{steps}}}." if is_quotable else needs


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
