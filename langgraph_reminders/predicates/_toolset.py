"""The one way from a tool call to what it does."""

import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from langgraph_reminders import Effects, ReminderContext, ToolOutcome, ToolRequest
from langgraph_reminders._catalogue.shell.effects import by_field, merged
from langgraph_reminders._catalogue.shell.patches import patched
from langgraph_reminders._catalogue.shell.shell import Step, steps_of
from langgraph_reminders.predicates._arguments import Tools, name_test

Call = ToolRequest | ToolOutcome
EffectsOf = Annotated[Callable[[Call], Effects | None], Field(description="a function from a call to Effects or None")]

SHELLS = ("execute", "bash", "Bash", "shell", "exec_command", "run_command", "run_shell_command")
_DELETERS = ("delete", "delete_file")
_PATCHER = re.compile(r"(?<![a-z])patch|Patch")
_OPERATIONS = {"create_file": "writes", "delete_file": "deletes"}  # OpenAI's `apply_patch` tool.


def call_at(ctx: ReminderContext) -> Call | None:
    """Return the call that is asked for, or the one that ran."""
    if ctx.tool_outcome and ctx.tool_outcome.executed:
        return ctx.tool_request or ctx.tool_outcome
    return ctx.tool_request


class Toolset:
    """An agent's tools by what they do. With `shell=None`, any tool that takes a `command` or a `cmd` is a shell."""

    def __init__(
        self,
        *,
        read: Tools = "read_file",
        write: Tools = "write_file",
        edit: Tools = "edit_file",
        shell: Tools | None = SHELLS,
        path_key: str | Collection[str] = "file_path",
        effects: EffectsOf | None = None,
    ) -> None:
        tools = {"reads": read, "writes": write, "edits": edit, "deletes": _DELETERS}
        self._tests = {field: name_test(names) for field, names in tools.items()}
        self._keys = [path_key] if isinstance(path_key, str) else list(path_key)
        self._own = effects
        self.is_shell = name_test(shell)

    def __call__(self, call: Call) -> Effects:
        """Return all that a call sets out to do. Paths are spelled as in the call, after any `cd`."""
        return merged(self.steps(call))

    def steps(self, call: Call) -> Sequence[Effects]:
        """Return the same in order, with a part for each command of a script."""
        if self._own and (own := self._own(call)) is not None:
            if not isinstance(own, Effects):
                raise TypeError(f"effects= must return Effects or None, but gave {own!r:.80} for {call.name!r}.")
            return [own]
        if files := by_field(self._files(call)):
            return [Effects(**files)]
        return self.script(call)

    def script(self, call: Call) -> Sequence[Step]:
        """Return the steps of a call to a shell, and none for any other."""
        if self.is_shell(call.name) and (script := _script_in(call.input)):
            folder = call.input.get("workdir") or call.input.get("cwd")
            return steps_of(script, folder if isinstance(folder, str) else ".")
        return []

    def done(self, outcome: ToolOutcome) -> Sequence[Effects]:
        """Return the steps that took effect. Of a script that failed, those are taken to be all but the last."""
        if outcome.succeeded:
            return self.steps(outcome)
        steps = self.script(outcome) if outcome.executed else ()
        # `cat a missing` and `diff a b` show files whatever their exit code.
        return [*steps[:-1], Effects(reads=steps[-1].reads)] if steps else []

    def _files(self, call: Call) -> Iterator[tuple[str, str]]:
        arguments = call.input
        is_patch = bool(_PATCHER.search(call.name))
        fields = [field for field, test in self._tests.items() if test(call.name)]
        if not fields and isinstance(arguments.get("edits"), list):
            fields = ["edits"]
            keys = [*self._keys, "path"]
        else:
            keys = self._keys
        paths = _paths(arguments, keys)
        yield from ((field, path) for field in fields for path in paths)
        if "edits" in fields or is_patch:
            for value in arguments.values():
                for item in value if isinstance(value, list) else [value]:
                    if isinstance(item, Mapping):
                        field = _OPERATIONS.get(str(item.get("type")), "edits")
                        is_edit = fields or "diff" in item or field != "edits"
                        yield from ((field, path) for path in _paths(item, [*keys, "path"]) if is_edit)
                    elif isinstance(item, str) and (is_patch or not paths):
                        yield from patched(item)


def _paths(arguments: Mapping[str, Any], keys: Sequence[str]) -> list[str]:
    values = [arguments.get(key) for key in keys]
    given = [path for value in values for path in (value if isinstance(value, list) else [value])]
    return list(dict.fromkeys(path for path in given if isinstance(path, str) and path.strip()))


def _script_in(arguments: Mapping[str, Any]) -> str:
    script = arguments.get("command") or arguments.get("cmd")
    if isinstance(script, list) and all(isinstance(word, str) for word in script):
        return script[0] if len(script) == 1 else shlex.join(script)
    return script if isinstance(script, str) else ""
