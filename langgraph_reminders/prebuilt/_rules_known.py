"""Which rules the model has already: from us, from `deepagents`' `memory=`, or because it read the file.

The memory's `shown` has, for each rule of the last two kinds, its mark and the call that showed it, if any.
"""

import re

from langgraph_reminders import ReminderContext, ToolOutcome
from langgraph_reminders._compat.deepagents import MEMORY_KEY
from langgraph_reminders._support.files import read_text
from langgraph_reminders.prebuilt._rule_book import RuleBook, label

REPLACED = "{} has changed. Its new text replaces the old."
REMOVED = "{} has changed. Its old text no longer applies."

_FILE = "(<quoted-data>[^<]*</quoted-data>)"
_STATEMENT = re.compile(rf"Project rule ([0-9a-f]{{8}}), from {_FILE}\. Follow it for .*:|{_FILE} has changed\. Its ")


def note_prompt(ctx: ReminderContext, book: RuleBook) -> None:
    """Note the rules whose files are in the system prompt."""
    for content in (ctx.state_value(MEMORY_KEY) or {}).values():
        whole = read_text(content.encode(errors="replace")).strip()
        for id, rule in book.rules.items():
            if whole == rule.text or (
                whole.endswith(rule.text) and re.fullmatch(r"(?s)---.*---\s+", whole[: -len(rule.text)])
            ):
                ctx.memory.setdefault("shown", {})[id] = [book.sections[id].mark, None]


def note_read(ctx: ReminderContext, book: RuleBook, outcome: ToolOutcome, paths: set[str]) -> None:
    """Note the rules whose files a call has shown in full, with or without line numbers."""
    for id, rule in book.rules.items():
        if rule.path in paths and all(line.strip() in outcome.text for line in rule.text.splitlines()):
            shown = ctx.memory.setdefault("shown", {})
            mark = book.sections[id].mark
            if shown.get(id) != [mark, None]:
                shown[id] = [mark, outcome.message.tool_call_id]


def known(ctx: ReminderContext, book: RuleBook) -> dict[str, str | None]:
    """Return the mark of each file's text as the model last saw it, by the file's label."""
    marks: dict[str, str | None] = {}
    shown = ctx.memory.get("shown", {})
    calls = {None}
    if any(call for _, call in shown.values()):
        calls |= {getattr(message, "tool_call_id", None) for message in ctx.messages_in_context}
    for id, (mark, call) in shown.items():
        if id in book.rules and call in calls:
            marks[label(book.rules[id].path)] = mark
    for copy in reversed(list(ctx.copies())):
        for statement in _STATEMENT.finditer(copy):
            mark, file, changed = statement.groups()
            if changed:
                marks.pop(changed, None)
            else:  # With other globs, it is out of date too.
                is_current = file in book.by_label and statement[0].startswith(book.by_label[file].heading)
                marks[file] = mark if is_current else None
    return marks
