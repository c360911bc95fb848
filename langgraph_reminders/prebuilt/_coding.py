"""The default set for coding agents."""

from dataclasses import replace
from typing import Any, Unpack

from langgraph_reminders import Reminder, ReminderOptions
from langgraph_reminders._support.arguments import Words, checked
from langgraph_reminders.prebuilt._edits import file_churn, prefer_edit, read_before_edit
from langgraph_reminders.prebuilt._failures import failure_spiral
from langgraph_reminders.prebuilt._lifecycle import model_switched, post_compaction, session_resumed
from langgraph_reminders.prebuilt._loops import loop_reminder
from langgraph_reminders.prebuilt._paths import was_read
from langgraph_reminders.prebuilt._reads import file_empty, file_truncated, partial_reads
from langgraph_reminders.prebuilt._tools import denied_reminder
from langgraph_reminders.prebuilt._versions import Version, file_changed
from langgraph_reminders.predicates._arguments import Tools, name_test
from langgraph_reminders.predicates._toolset import SHELLS, EffectsOf, Toolset


@checked
def coding_reminders(
    *,
    read: Tools = "read_file",
    write: Tools = "write_file",
    edit: Tools = "edit_file",
    shell: Tools = SHELLS,
    path_key: Words = "file_path",
    root: Words | None = None,
    effects: EffectsOf | None = None,
    version: Version | None = None,
    hold: bool = False,
    **options: Unpack[ReminderOptions],
) -> list[Reminder]:
    """Return a quiet set for a coding agent: nothing in it fires on routine work.

    It has `file_changed` only if you pass `version`. `hold` goes to `read_before_edit`, and the
    options to every reminder. `effects` says what a call to a tool of your own does.
    """
    if clashing := options.keys() & {"name", "text", "target"}:
        raise TypeError(f"coding_reminders(): {min(clashing)} can't apply to a whole set. Declare that reminder alone.")
    reads = name_test(read)
    writes = name_test(write)
    edits = name_test(edit)

    def changes(name: str) -> bool:
        return bool(writes(name) or edits(name))

    def shows_file(name: str) -> bool:
        return bool(reads(name)) or changes(name) or name == "delete"

    def renamed(name: str) -> ReminderOptions:
        """Leave the general reminders' own names free, for an application that declares them too."""
        return {**options, "name": f"{name}:coding"}

    toolset = Toolset(read=read, write=write, edit=edit, shell=shell, path_key=path_key, effects=effects)
    shared: dict[str, Any] = {"shell": shell, "path_key": path_key, "root": root, "effects": effects, **options}
    reminders = [
        read_before_edit(read=read, write=write, edit=edit, hold=hold, **shared),
        file_churn(read=read, edit=edit, **shared),
        prefer_edit(write=write, **shared),
        file_empty(read=read, path_key=path_key, **options),
        file_truncated(read=read, **shared),
        partial_reads(read=read, changes=changes, **shared),
        failure_spiral(effects=toolset, **renamed("failure-spiral")),
        loop_reminder(**renamed("loop")),
        denied_reminder(**renamed("denied")),
        post_compaction(**options),
        model_switched(**options),
        session_resumed(**options),
    ]
    if version is not None:
        changed = file_changed(version, tools=shows_file, **shared)  # It can't tell which of those tools read.
        reminders.append(replace(changed, default_expect=was_read(toolset, root)))
    return reminders
