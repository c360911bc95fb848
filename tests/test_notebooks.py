"""The notebooks run, and the outputs that are committed with them are true."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
REFRESH = "jupyter execute --inplace notebooks/*.ipynb"


def shown(output):
    """A timeline's or a report's plain text is only a summary, so its page is compared."""
    return output.get("text") or output["data"].get("text/html") or output["data"]["text/plain"]


def outputs(notebook):
    """Return the text that each code cell showed. A kernel may split what is printed anywhere."""
    return [
        "".join(map(shown, cell.outputs))
        for cell in notebook.cells
        if cell.cell_type == "code" and "output-varies" not in cell.metadata.get("tags", ())
    ]


def test_the_notebooks_are_found():
    assert len(NOTEBOOKS) >= 6


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_gives_its_committed_outputs_and_leaves_no_file(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    committed = outputs(notebook)

    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()

    assert outputs(notebook) == committed, f"If the change is meant, run: {REFRESH}"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebooks_links_lead_somewhere(path):
    links = re.findall(r"\]\(([\w./-]+)\)", path.read_text("utf-8"))
    assert [link for link in links if not (path.parent / link).exists()] == []
