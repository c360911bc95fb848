"""The nodes, the wrapped model and the middleware send a model the same requests, and report the same events."""

from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from langchain_core.messages import HumanMessage

from langgraph_reminders import reminder
from langgraph_reminders.prebuilt import before_tool, failure_spiral, loop_reminder, pinned, tool_rule
from langgraph_reminders.predicates import always, every_n_steps, once, tool_called, tool_output
from langgraph_reminders.testing import Clock, ScriptedModel, call
from tests.agents import Agent
from tests.support import Chat, assert_prefixes, transcript

BEFORE_THE_MODEL = [
    reminder("Welcome.", when=once("id")),
    reminder("Above.", position="before", cooldown=1),
    reminder("A part.", as_part=True, max_fires=2),
    reminder("It failed.", target="tool-output", when=tool_output(state="output-error")),
    reminder("Use echo.", target="steer", when=every_n_steps(2), expect=tool_called("echo")),
    reminder(lambda ctx: f"At {ctx.turn}.{ctx.step}.", name="where", target=("user", "steer"), when=always()),
    pinned("A rule."),
    failure_spiral(after=2),
    loop_reminder(2),
]
AFTER_THE_MODEL = [
    before_tool("bash", "Careful."),
    tool_rule("echo", "Not that.", require='args.text != "no"'),
    reminder("Check.", target="finish", when=always()),
]
CALLS = st.sampled_from([call("echo"), call("echo", text="no"), call("bash"), call("bash", command="false")])
SCRIPTS = st.lists(st.one_of(st.lists(CALLS, min_size=1, max_size=2), st.just("An answer.")), max_size=9)
MODELS = st.sampled_from(["claude", "mistral-large"])


def subsets(reminders):
    return st.lists(st.sampled_from(reminders), min_size=1, max_size=5, unique_by=id)


def played(host, declared, script, model_name, **options):
    lines, events = iter(script), []
    model = ScriptedModel(lambda _: next(lines, "Done."), model_name=model_name)
    chat = host(declared, model, model=model, clock=Clock(), on_event=events.append, strict=True, **options)
    for turn in range(3):
        chat.say(HumanMessage(f"Request {turn}.", id=str(turn)))
        chat.restart()
    assert_prefixes(model.requests)
    # The nodes leave the system prompt to the model's node.
    requests = [transcript(message for message in request if message.type != "system") for request in model.requests]
    return requests, [(event.kind, event.name, event.turn, event.step, event.text) for event in events]


def firings(result):
    """The nodes don't run after an answer, so they report what it decides at the next turn."""
    requests, events = result
    return requests, [event for event in events if event[0] == "fired"]


@settings(max_examples=25, phases=[Phase.generate])
@given(subsets(BEFORE_THE_MODEL), SCRIPTS, MODELS)
def test_all_three_agree(declared, script, model_name):
    by_nodes = played(Chat, declared, script, model_name, graph={"wiring": "post"})
    wrapped = played(Chat, declared, script, model_name, graph={"wiring": "wrap"})
    assert wrapped == played(Agent, declared, script, model_name, is_async=True)
    assert firings(by_nodes) == firings(wrapped)
    reported = [event[:2] for event in by_nodes[1]]
    assert reported == [event[:2] for event in wrapped[1]][: len(reported)]


@settings(max_examples=25, phases=[Phase.generate])
@given(subsets(BEFORE_THE_MODEL), subsets(AFTER_THE_MODEL), SCRIPTS, MODELS)
def test_the_two_that_can_hold_agree(before, after, script, model_name):
    declared = [*before, *after]
    assert played(Chat, declared, script, model_name, is_async=True) == played(Agent, declared, script, model_name)
