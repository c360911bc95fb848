"""The manual against the product."""

import doctest
import pkgutil
import re
import runpy
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pytest

import langgraph_reminders

ROOT = Path(__file__).parent.parent
MANUAL = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
PAGES = [*MANUAL, *sorted(ROOT.glob("examples/*/*.md"))]  # Their code needs a server: see tests/deployment.
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in MANUAL if EXAMPLE.search(page.read_text("utf-8"))], ids=name)
def test_every_example_runs(page, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "example", module := ModuleType("example"))
    text = page.read_text("utf-8")
    for example in EXAMPLE.finditer(text):
        at_its_line = "\n" * text.count("\n", 0, example.start(1)) + example[1]
        exec(compile(at_its_line, page, "exec"), vars(module))
    ours = [record for record in caplog.records if record.name.startswith("langgraph_reminders")]
    assert [record.message for record in ours if record.levelname == "ERROR"] == []


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_every_link_leads_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_index_lists_every_page():
    index = (ROOT / "docs/index.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"({page.name})" not in index] == ["index.md"]


def test_the_api_reference_is_current():
    written = runpy.run_path(str(ROOT / "docs/make_api.py"))["page"]()
    assert (ROOT / "docs/api.md").read_text("utf-8") == written, "Run `make format`."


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
