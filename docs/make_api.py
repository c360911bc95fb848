"""Write docs/api.md from the docstrings. `make format` runs this, and a test checks that the page is current."""

import ast
import inspect
import re
import textwrap
from importlib import import_module
from itertools import pairwise
from pathlib import Path

PAGE = Path(__file__).with_name("api.md")
MODULES = ["", ".middleware", ".matching", ".testing", ".predicates", ".prebuilt"]
OWN_PAGES = {".predicates": "[Predicates](predicates.md)", ".prebuilt": "[Prebuilt reminders](prebuilt.md)"}
INTRO = """# API

This page is written from the docstrings, and lists every public name. Any other may change in any release."""


def signature(name, function):
    """Return a signature without annotations or long defaults, which an editor shows better."""
    parameters = [
        item.replace(annotation=item.empty, default=... if len(repr(item.default)) > 70 else item.default)
        for item in inspect.signature(function).parameters.values()
        if item.name not in ("self", "cls")
    ]
    return name + str(inspect.Signature(parameters)).replace("datetime.", "").replace("Ellipsis", "...")


def prose(docstring):
    """Return a docstring as Markdown, without its example."""
    text = inspect.cleandoc(docstring or "").partition("\nExample:")[0]
    text = re.sub(r"\n {8}", " ", text)
    text = re.sub(r"\n+Raises:\n {4}(\w+(?:, \w+)*): ", r"\n\nRaises `\1`: ", text)
    text = re.sub(r"\n {4}([*\w]+(?:, \w+)*): ", r"\n- `\1`: ", text)
    return re.sub(r"^Args:\n", "", text, flags=re.MULTILINE).replace("Attributes:\n", "Attributes:\n\n").strip()


def members(cls):
    """Yield each public field and documented method, with the text that goes with it in the source."""
    [definition] = ast.parse(textwrap.dedent(inspect.getsource(cls))).body
    for node, following in pairwise([*definition.body, None]):
        if isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_"):
            described = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            yield node.target.id, following.value.value if described else ""
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name[0] != "_":
            member = getattr(cls, node.name)
            if text := prose(ast.get_docstring(node)):
                yield signature(node.name, member) if callable(member) else node.name, text.replace("\n- ", " ")


def call(name, value):
    if not inspect.isclass(value):
        return signature(name, value)
    is_made_by_users = "__init__" in vars(value) and value.__init__.__code__.co_filename != "<string>"
    return signature(name, value.__init__) if is_made_by_users and not getattr(value, "_is_protocol", False) else name


def entry(name, value):
    if isinstance(value, str):
        return f"### `{name}`\n\n```text\n{textwrap.fill(value, 110)}\n```"
    found = dict(members(value)) if inspect.isclass(value) else {}
    plain = ", ".join(f"`{head}`" for head, text in found.items() if not text)
    listed = "\n".join(f"- `{head}`: {' '.join(text.split())}" for head, text in found.items() if text)
    parts = [f"### `{name}`", call(name, value) != name and f"`{call(name, value)}`", prose(value.__doc__)]
    return "\n\n".join(filter(None, [*parts, (plain or listed) and f"Members: {plain}".strip(), listed]))


def page():
    sections = [INTRO]
    for suffix in MODULES:
        module = import_module(f"langgraph_reminders{suffix}")
        public = {name: getattr(module, name) for name in module.__all__}
        sections.append(f"## `{module.__name__}`")
        if suffix in OWN_PAGES:
            calls = "\n".join(call(name, value) for name, value in public.items())
            sections.append(f"{OWN_PAGES[suffix]} describes each of these.\n\n```text\n{calls}\n```")
        else:
            sections += [entry(name, value) for name, value in public.items()]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
