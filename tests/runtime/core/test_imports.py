import subprocess
import sys

import pytest

import langgraph_reminders


def run(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout


def test_the_package_loads_no_optional_library_and_works_without_langchain():
    printed = run("""
import sys
sys.modules["langchain"] = None
import langgraph.graph
before = set(sys.modules)
import langgraph_reminders.predicates, langgraph_reminders.prebuilt, langgraph_reminders.testing
print(sorted({"numpy", "rank_bm25", "Stemmer", "rich", "typer", "tomlkit"} & (set(sys.modules) - before)))
print(langgraph_reminders.testing.fired(langgraph_reminders.prebuilt.pinned("rule"), ["hi"]))
try:
    import langgraph_reminders.middleware
except ImportError as error:
    print(error)
""")
    assert printed.splitlines()[:2] == ["[]", "['rule']"]
    assert "`langchain` extra" in printed


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="no attribute 'remnider'"):
        _ = langgraph_reminders.remnider
