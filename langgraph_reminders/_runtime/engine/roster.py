"""A list of reminders, sorted once by what each can do, so that a boundary asks only those that can apply."""

from collections.abc import Collection, Iterable
from typing import get_args

from langgraph_reminders._runtime.words.context import Target
from langgraph_reminders._runtime.words.reminder import Reminder
from langgraph_reminders._runtime.words.tables import ResultTable


class Roster:
    """
    Attributes:
        supplied: Those that a source gave.
        wants: What each reminder names in the graph: the reminder, `"state"` or `"tool"`, and the name.
    """

    def __init__(self, reminders: Iterable[Reminder], supplied: Collection[Reminder] = ()) -> None:
        self.all = listed = [reminder for reminder in reminders if not reminder.is_source]
        self.supplied = supplied
        self.by_key = {reminder.key: reminder for reminder in reversed(listed)}
        self.at = {target: [item for item in listed if target in item.targets] for target in get_args(Target)}
        self.observing = [reminder for reminder in listed if reminder.observers]
        self.wants = [(reminder, kind, name) for reminder in listed for kind, name in _wants(reminder)]
        self.enforces = any(reminder.enforce != "advise" for reminder in listed)
        self.tables: dict[str, ResultTable] = {}
        for table in (table.used_by(reminder) for reminder in listed for table in reminder.using):
            known = self.tables.get(table.name, table)
            self.tables[table.name] = table if known is table else known.joined(table)


def _wants(reminder: Reminder) -> list[tuple[str, str]]:
    needs = {*reminder.needs, *(f"tool:{name}" for table in reminder.using for name in table.tool_names())}
    return [(kind, name) for kind, _, name in (need.partition(":") for need in sorted(needs)) if name]
