"""Whatever a graph survives without us, it survives with us."""

from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from langgraph_reminders import Reminders, ReminderState, reminder, timeline, visible_messages
from langgraph_reminders._runtime.ledger.schema import Section
from langgraph_reminders.prebuilt import coding_reminders, periodic_reminder, pinned
from langgraph_reminders.predicates import always

texts = st.sampled_from(["", "a", "text", "image", "\ud800", "\0", "<system-reminder>", "Error: x"])
keys = st.sampled_from(["type", "text", "content", "id", "image_url", "exit_code", "locale", "model_name", "caller"])
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | texts | st.binary(max_size=1),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=5,
)
fields = st.dictionaries(keys, values, max_size=3)
contents = texts | st.lists(texts | fields | st.fixed_dictionaries({"type": texts, "text": values}), max_size=2)
PLAIN = {"user": "hi", "said": "", "result": "ok", "name": "read_file", "fields": {}, "tokens": 1}
turns = st.fixed_dictionaries(
    {"user": contents, "said": contents, "result": contents, "name": texts, "fields": fields, "tokens": values}
)

EVERYWHERE = ("user", "tool-output", "steer")
REMINDERS = Reminders(
    [
        pinned("rule"),
        coding_reminders(),
        periodic_reminder(every_n_steps=1, first_after=1),
        reminder(lambda ctx: f"{ctx.content} {list(ctx.tools)}", target=EVERYWHERE, when=always()),
    ]
)


def run(turn, *, with_us):
    """Run two turns of a user's message, a call and its result, and return what the model was sent last."""
    sent = []

    def model(state):
        sent[:] = REMINDERS.view(state["messages"]) if with_us else state["messages"]
        call = {"name": turn["name"], "args": turn["fields"], "id": turn["name"]}
        said = AIMessage(turn["said"], tool_calls=[call], response_metadata=turn["fields"])
        if isinstance(turn["tokens"], int):
            said.usage_metadata = dict.fromkeys(["input_tokens", "output_tokens", "total_tokens"], turn["tokens"])
        return {"messages": [said, ToolMessage(turn["result"], tool_call_id=turn["name"], artifact=turn["fields"])]}

    pre = REMINDERS.pre_model if with_us else lambda state: {}
    builder = StateGraph(ReminderState).add_sequence([("pre", pre), ("model", model), ("post", pre)])
    graph = builder.add_edge(START, "pre").compile(InMemorySaver())
    for _ in range(2):
        message = HumanMessage(turn["user"], additional_kwargs=turn["fields"])
        state = graph.invoke({"messages": [message]}, {"configurable": {"thread_id": "t"}})
    return sent, state


@settings(max_examples=60)
@given(turns)
@example(PLAIN | {"user": [{"type": "text", "text": None}], "result": [{"type": "text", "text": None}]})
@example(PLAIN | {"user": [{"type": ["string", "null"]}], "result": [{"type": ["string", "null"]}]})
@example(PLAIN | {"name": "\ud800", "user": "\ud800"})
@example(PLAIN | {"tokens": 2**63 - 1})
def test_no_message_fails_a_run_only_because_of_us(turn):
    try:
        run(turn, with_us=False)
    except Exception:
        assume(False)
    sent, state = run(turn, with_us=True)
    assert "rule" in repr(sent)
    assert len(visible_messages(state["messages"])) == 6
    section = Section.read(state["reminders"]["scopes"][""])
    assert section is not None
    assert section.counts.turn == 2
    assert timeline(state).to_html()
