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


def test_a_running_graph_loads_no_offline_tool():
    printed = run("""
import sys
from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, MessagesState, StateGraph
from langgraph_reminders import Reminders, parse_reminders, prebuilt

rule = prebuilt.tool_rule("refund", "Too much.", require="args.amount < 5")
reminders = Reminders([prebuilt.coding_reminders(), rule, parse_reminders("[[reminder]]\\ntext = 'Be brief.'")])
model = reminders.wrap(FakeListChatModel(responses=["ok"]))
builder = StateGraph(MessagesState).add_node("model", lambda state: {"messages": model.invoke(state["messages"])})
reminders.wire(builder.add_edge(START, "model"), tools=None)
print("Be brief." in repr(builder.compile().invoke({"messages": "hi"})))
print([name for name in sys.modules if name.startswith("langgraph_reminders._tools")])
""")
    assert printed.splitlines() == ["True", "[]"]
