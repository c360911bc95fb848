"""Write docs/api.md from the docstrings. `make format` runs this, and a test checks that the page is current."""

import ast
import inspect
import re
import textwrap
from importlib import import_module
from itertools import pairwise
from pathlib import Path

PAGE = Path(__file__).with_name("api.md")
MODULES = ["", ".middleware", ".predicates", ".prebuilt", ".matching", ".testing"]
INTRO = """# API

Every public name. What isn't listed here, or starts with an underscore, may change in any release.
`make_api.py` writes this page from the docstrings.
"""


def signature(name, function):
    """Return a signature without annotations, which are for type checkers to read."""
    parameters = [
        one.replace(annotation=inspect.Parameter.empty)
        for one in inspect.signature(function).parameters.values()
        if one.name not in ("self", "cls")
    ]
    return name + str(inspect.Signature(parameters)).replace("datetime.", "")


def prose(thing):
    """Return a docstring as Markdown, without its example."""
    text = inspect.cleandoc(thing.__doc__ or "").partition("\nExample:")[0]
    text = re.sub(r"\n {8}", " ", text)
    text = re.sub(r"\n {4}([*\w]+(?:, \w+)*): ", r"\n- `\1`: ", text)
    return re.sub(r"^(Args|Attributes|Raises|Returns):$", r"\1:\n", text, flags=re.MULTILINE).strip()


def members(cls):
    """Yield a line for each public field and method, with the text that follows it in the source."""
    [definition] = ast.parse(textwrap.dedent(inspect.getsource(cls))).body
    for node, following in pairwise([*definition.body, None]):
        if isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_"):
            described = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            yield f"{node.target.id}: {ast.unparse(node.annotation)}", following.value.value if described else ""
        elif (
            isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name[0] != "_" and ast.get_docstring(node)
        ):
            member = getattr(cls, node.name)
            yield signature(node.name, member) if callable(member) else node.name, prose_of(node)


def prose_of(node):
    return re.sub(r"\s*Args:\s*", " ", ast.get_docstring(node).partition("\nExample:")[0])


def entry(name, value):
    if isinstance(value, str):
        return f"### `{name}`\n\n```text\n{textwrap.fill(value, 110)}\n```"
    if not inspect.isclass(value):
        return f"### `{name}`\n\n`{signature(name, value)}`\n\n{prose(value)}"
    made_by_users = "__init__" in vars(value) and value.__init__.__code__.co_filename != "<string>"
    call = f"`{signature(name, value.__init__)}`" if made_by_users and not getattr(value, "_is_protocol", 0) else ""
    listed = "\n".join(f"- `{head}`{text and ': '}{' '.join(text.split())}" for head, text in members(value))
    return "\n\n".join(filter(None, [f"### `{name}`", call, prose(value), listed and f"Members:\n\n{listed}"]))


def page():
    sections = [INTRO.strip()]
    for suffix in MODULES:
        module = import_module(f"langgraph_reminders{suffix}")
        sections.append(f"## `{module.__name__}`")
        sections += [entry(name, getattr(module, name)) for name in module.__all__]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
