import pytest
from deepagents import create_deep_agent
from deepagents.backends import StateBackend
from deepagents.middleware.summarization import SummarizationMiddleware as DeepSummariser
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.messages import AIMessage

from langgraph_reminders import reminder
from langgraph_reminders.prebuilt import date_reminder, periodic_reminder, pinned
from langgraph_reminders.predicates import always, compacted, once, usage_exceeds
from langgraph_reminders.testing import ScriptedModel, call
from tests.agents import Agent
from tests.support import assert_prefixes, notes


def summarised(kind, reminders, script, trigger=8, keep=2, **options):
    settings = {
        "model": ScriptedModel(lambda _: "SUMMARY"),
        "trigger": ("messages", trigger),
        "keep": ("messages", keep),
    }
    if kind == "langchain":
        return Agent(reminders, script, before=[SummarizationMiddleware(**settings)], **options)
    summariser = DeepSummariser(backend=StateBackend(), **settings)
    return Agent(reminders, script, before=[summariser], factory=create_deep_agent, **options)


def has_summary(request):
    return "SUMMARY" in request[1].text


both = pytest.mark.parametrize("kind", ["langchain", "deepagents"])
LONG = [call("echo", text=str(number)) for number in range(9)] + ["done", "ok"]


@both
@pytest.mark.parametrize("is_async", [False, True])
def test_latches_counts_and_the_goal_outlive_summaries(kind, is_async):
    where = reminder(
        lambda ctx: f"{ctx.turn}.{ctx.step} {ctx.tools['echo'].calls}",
        target=("user", "steer"),
        when=lambda ctx: ctx.total_steps >= 9,
    )
    declared = [reminder("welcome", when=once("id")), periodic_reminder(first_after=9), where]
    agent = summarised(kind, declared, LONG, is_async=is_async, strict=True)
    first, second = agent.say("the goal"), agent.say("more")
    assert has_summary(agent.model.requests[7])
    assert "the goal" in first[8][0]
    assert (first[9], second) == (["1.10 9"], [["2.1 9"]])


@both
def test_no_call_goes_without_a_pinned_rule_or_gets_it_twice(kind):
    agent = summarised(kind, pinned("rule"), LONG)
    agent.say()
    agent.say()
    assert sum(map(has_summary, agent.model.requests)) > 3
    assert [notes(request) for request in agent.model.requests] == [["rule"]] * len(LONG)


@both
def test_a_rule_in_a_message_that_the_summary_spares_is_sent_once(kind):
    agent = summarised(kind, pinned("rule"), ["ok"])
    agent.run({"messages": [*["earlier", ("ai", "ok")] * 5, "hi"]})
    assert has_summary(agent.model.requests[0])
    assert notes(agent.model.requests[0]) == ["rule"]


@both
def test_the_prefix_holds_from_one_summary_to_the_next(kind):
    script = [call("echo", text=str(number)) for number in range(9)] + ["done"]
    agent = summarised(kind, [pinned("rule"), date_reminder()], script, trigger=14)
    agent.say()
    after = [request for request in agent.model.requests if has_summary(request)]
    assert len(after) == 3
    assert_prefixes(after)
    assert len(notes(after[-1])) == 2
    assert "Today" not in after[-1][1].text


@both
def test_a_summary_is_noticed_once(kind):
    agent = summarised(kind, reminder("noticed", target="steer", when=compacted()), LONG, trigger=14)
    said = agent.say()
    first = next(index for index, request in enumerate(agent.model.requests) if has_summary(request))
    assert [index for index, new in enumerate(said) if new] == [first]


def test_an_answers_usage_is_counted_before_a_summary_removes_it():
    answer = AIMessage("ok", usage_metadata={"input_tokens": 90, "output_tokens": 10, "total_tokens": 100})
    agent = summarised(
        "langchain", reminder("over", when=always() & usage_exceeds(200)), [answer] * 3, trigger=2, keep=1
    )
    assert [agent.say()[0] for _ in range(3)] == [[], [], ["over"]]
