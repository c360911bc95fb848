"""Every public name, argument and flag of each release, which every later one must still take.

For a new release, run `python -m tests.formats.test_public_api > tests/formats/api/VERSION.json`.
Never edit those files.
"""

import inspect
import json
import re
from importlib import import_module
from pathlib import Path

import pytest
from typer.main import get_command

from langgraph_reminders._tools.cli import app

MODULES = ["", ".middleware", ".predicates", ".prebuilt", ".matching", ".testing"]


def parameters(function):
    def default(parameter):
        return "" if parameter.default is parameter.empty else "=" + re.sub(r" at 0x\w+", "", repr(parameter.default))

    return [
        f"{given.kind.name} {given.name}{default(given)}" for given in inspect.signature(function).parameters.values()
    ]


def describe(name, value):
    if inspect.isfunction(value):
        yield name, parameters(value)
        return
    yield name, []
    for owner in value.__mro__ if inspect.isclass(value) else ():
        if owner.__module__.startswith("langgraph_reminders"):
            for member in [*vars(owner), *inspect.get_annotations(owner)]:
                if member in ("__init__", "__call__") or not member.startswith(("_", "model_")):
                    yield from describe(
                        f"{name}.{member}",
                        vars(owner).get(member)
                        if member != "__init__" or not getattr(owner, "_is_protocol", 0)
                        else None,
                    )


def public_api():
    modules = [import_module(f"langgraph_reminders{suffix}") for suffix in MODULES]
    names = [(f"{module.__name__}.{name}", getattr(module, name)) for module in modules for name in module.__all__]
    flags = {
        f"command {name} {flag}": []
        for name, command in get_command(app).commands.items()
        for option in command.params
        for flag in option.opts
        if flag.startswith("-")
    }
    return dict(entry for name, value in names for entry in describe(name, value)) | flags


def positional(listed):
    return [parameter for parameter in listed if "POSITIONAL" in parameter]


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("api/*.json")), ids=lambda path: path.stem)
def test_a_program_written_for_a_release_still_runs(path):
    released, current = json.loads(path.read_text()), public_api()
    assert released.keys() - current.keys() == set()
    for name, before in released.items():
        now = current[name]
        assert set(before) <= set(now), name
        assert positional(now)[: len(positional(before))] == positional(before), name
        assert [new for new in set(now) - set(before) if "=" not in new and not new.startswith("VAR")] == [], name


if __name__ == "__main__":
    print(
        "{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(taken)}" for name, taken in public_api().items()) + "\n}"
    )
