"""The manual against the product. To check one page, pass `-k docs/holds.md`."""

import doctest
import inspect
import pkgutil
import re
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pytest

import langgraph_reminders

ROOT = Path(__file__).parent.parent
GUIDES = sorted(ROOT.glob("docs/*.md"))
API_PAGES = sorted(ROOT.glob("docs/api/*.md"))
MANUAL = [*sorted(ROOT.glob("*.md")), *GUIDES]
# The code on the examples' pages needs a server: see tests/deployment.
PAGES = [*MANUAL, *API_PAGES, *sorted(ROOT.glob("examples/*/*.md"))]
EXAMPLE = re.compile(r"^```(?P<language>python|diff)\n(?P<code>.*?)^```", re.DOTALL | re.MULTILINE)
OUTPUT = re.compile(r"\n\n[^\n]* prints:\n\n```text\n(?P<text>.*?)```", re.DOTALL)
CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")


def name(page):
    return page.relative_to(ROOT).as_posix()


def module_of(api_page):
    [module] = re.findall(r"^::: (\S+)", api_page.read_text("utf-8"), re.MULTILINE)
    return import_module(module)


def anchors_of(page):
    """Return where a link into a page can lead. An API page has the full name of all that its module exports."""
    if page not in API_PAGES:
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    module = module_of(page)
    anchors = []
    for public in module.__all__:
        anchors.append(f"{module.__name__}.{public}")
        methods = inspect.getmembers(getattr(module, public), inspect.isfunction)
        anchors += [f"{module.__name__}.{public}.{method}" for method, _ in methods]
    return anchors


def side_of(diff, dropped):
    """Return a diff's program before the change or after it, with each line where it was."""
    return "\n".join("" if line.startswith(dropped) else line[1:] for line in diff.splitlines())


@pytest.mark.parametrize("page", [page for page in MANUAL if "```python" in page.read_text("utf-8")], ids=name)
def test_every_example_runs(page, tmp_path, monkeypatch, caplog, capsys):
    """A page's blocks run in order, as one program in an empty folder. A guide's diff runs both ways."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "example", module := ModuleType("example"))
    text = page.read_text("utf-8")
    for example in EXAMPLE.finditer(text):
        if example["language"] == "python":
            programs = [example["code"]]
        elif page in GUIDES:
            programs = [side_of(example["code"], dropped="+"), side_of(example["code"], dropped="-")]
        else:
            continue
        lines_above = "\n" * text.count("\n", 0, example.start("code"))
        for program in programs:
            exec(compile(lines_above + program, page, "exec"), vars(module))
        printed = capsys.readouterr().out
        if promised := OUTPUT.match(text, example.end()):
            assert printed == promised["text"]
    ours = [record for record in caplog.records if record.name.startswith("langgraph_reminders")]
    assert [record.message for record in ours if record.levelname == "ERROR"] == []


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_every_link_leads_somewhere(page):
    broken = []
    for path, anchor in LINK.findall(CODE.sub("", page.read_text("utf-8"))):
        target = (page.parent / path).resolve() if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{path}#{anchor}" if anchor else path)
    assert broken == [], "A link to the API is written as in api/prebuilt.md#langgraph_reminders.prebuilt.tool_rule"


def test_the_index_and_the_site_list_every_page():
    index = (ROOT / "docs/index.md").read_text("utf-8")
    assert [page.name for page in GUIDES if f"({page.name})" not in index] == ["index.md"]
    site = (ROOT / "mkdocs.yml").read_text("utf-8")
    assert [name(page) for page in [*GUIDES, *API_PAGES] if name(page) not in site] == []


def test_every_public_module_has_an_api_page():
    found = pkgutil.iter_modules(langgraph_reminders.__path__)
    public = {f"langgraph_reminders.{module.name}" for module in found if not module.name.startswith("_")}
    assert {module_of(page).__name__ for page in API_PAGES} == {"langgraph_reminders", *public}


@pytest.mark.parametrize("page", API_PAGES, ids=name)
def test_every_public_name_has_a_docstring(page):
    module = module_of(page)
    assert [public for public in module.__all__ if not getattr(module, public).__doc__] == []


def test_the_examples_in_docstrings_run():
    found = pkgutil.walk_packages(langgraph_reminders.__path__, "langgraph_reminders.")
    results = [doctest.testmod(import_module(one.name)) for one in found if not one.name.endswith("__main__")]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


def test_no_text_of_ours_orders_secrecy_or_haste():
    """Models take the first for an attack, and give up early on the second. Other tests keep this page true."""
    texts = (ROOT / "docs/prebuilt.md").read_text("utf-8") + langgraph_reminders.SYSTEM_PROMPT_NOTE
    assert "carry on with the task" in texts
    orders = (
        r"(don't|do not|never) (mention|tell|reveal|disclose)|secret|running out|hurry|wrap up|tokens (left|remain)"
    )
    assert re.search(orders, texts, re.IGNORECASE) is None
