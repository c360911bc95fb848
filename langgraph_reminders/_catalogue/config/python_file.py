"""From a Python file to its reminders."""

import sys
import traceback
from pathlib import Path
from types import ModuleType

from langgraph_reminders._catalogue.config.problems import BrokenFileError, Problem
from langgraph_reminders._runtime.engine.setup import flatten
from langgraph_reminders._runtime.words.reminder import Reminder
from langgraph_reminders._support.fingerprint import fingerprint
from langgraph_reminders._support.names import nearest


def run_python(text: str, path: Path) -> list[Reminder]:
    """Run the text of the file at `path`, and return its `reminders`: one, a list, or a function's result."""
    # Not imported: a cached copy could hide an edit, and the file's name could shadow a real module.
    file = str(path.absolute())
    module = ModuleType(f"_langgraph_reminders_file_{fingerprint(ascii(file))}")
    module.__file__ = file
    sys.modules[module.__name__] = module  # Dataclasses and pydantic look a class's module up there.
    try:
        exec(compile(text, file, "exec"), vars(module))
        if hasattr(module, "reminders"):
            return list(flatten(module.reminders() if callable(module.reminders) else module.reminders))
    except (Exception, SystemExit) as error:
        del sys.modules[module.__name__]
        raise BrokenFileError(_problem(error, path, file)) from error

    del sys.modules[module.__name__]
    near = nearest("reminders", (name for name, value in vars(module).items() if isinstance(value, Reminder | list)))
    fix = f"Rename {near!r}." if near else "Add `reminders = [...]`, or start the file's name with _ to skip it."
    raise BrokenFileError(Problem(path, None, f"defines no `reminders`. {fix}"))


def _problem(error: BaseException, path: Path, file: str) -> Problem:
    if isinstance(error, SyntaxError) and error.filename == file:
        return Problem(path, f"line {error.lineno}", f"SyntaxError: {error.msg}")
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return Problem(path, f"line {lines[-1]}" if lines else None, f"{type(error).__name__}: {error}")
