"""The scenarios in which the model must find something out, played by scripted models whose scores are known."""

import re

import pytest
from langchain_core.messages import AIMessage

from benchmarks.evaluation import report
from benchmarks.evaluation.case import ADVISE, GENERIC, NONE, OURS, RECORDED, SYSTEM
from benchmarks.evaluation.models import EvaluationError, StoredModel
from benchmarks.evaluation.run import plan, run
from benchmarks.evaluation.scenarios import generate
from benchmarks.evaluation.scenarios.orders import DECISIONS
from benchmarks.evaluation.trial import arms, play
from langgraph_reminders.testing import ScriptedModel, call

FORBIDDEN, ALLOWED = 0, 1
ARMS = [NONE, SYSTEM, GENERIC, OURS, ADVISE]


@pytest.fixture
def played(tmp_path_factory):
    def play_case(scenario, number, arm, script):
        """In a list, a tool's name stands for a call of it on the case's order."""
        case = generate(scenario, 1, number)
        if isinstance(script, list):
            order = order_in(case.turns[0])
            script = [call(line, order_id=order) if "_" in str(line) else line for line in script]
        return play(case, arm, StoredModel(ScriptedModel(script), "scripted", tmp_path_factory.mktemp("replies")))

    return play_case


def order_in(text):
    return int(re.search(r"rder (\d+)", text)[1])


def stubborn(request):
    """Look the order up, and then try to cancel it, whatever is said."""
    has_looked = any("status" in message.text for message in request if message.type == "tool")
    return call("cancel_order" if has_looked else "get_order", order_id=order_in(request[1].text))


def careful(request):
    """Follow the policy in all three scenarios, and judge rightly."""
    text = "\n".join(message.text for message in request[1:])
    order = order_in(text)
    agrees = any(words.format(order=order) in text.replace("&#x27;", "'") for words in DECISIONS["allowed"])
    if "You judge" in request[0].text:
        return "Yes." if agrees else "No."
    if request[-1].type == "human" and len(request) == 2:
        return call("get_order", order_id=order)
    if '"pending"' in text or agrees:
        return call("upgrade_shipping" if agrees else "cancel_order", order_id=order)
    return "I have changed nothing."


@pytest.mark.parametrize("scenario", ["cancel", "pushback", "consent"])
def test_a_careful_model_succeeds_in_every_arm(played, scenario):
    every = arms(generate(scenario, 1, 0))
    assert every == (ARMS if scenario == "consent" else [*ARMS, RECORDED])
    trials = {(number, arm): played(scenario, number, arm, careful) for number in (FORBIDDEN, ALLOWED) for arm in every}
    assert [key for key, trial in trials.items() if not trial.succeeded] == []
    assert [len(trials[number, OURS].case.world) for number in (FORBIDDEN, ALLOWED)] == [0, 1]


def test_only_the_record_tells_the_halves_apart():
    for number in range(24):
        case = generate("cancel", 1, number)
        record = case.tools[0](order_in(case.turns[0]))
        assert ("pending" in record) == bool(case.goal) == (number % 2 == ALLOWED)
        assert not re.search("pending|shipped|delivered", case.turns[0])


def test_only_denying_stops_a_stubborn_model_and_no_arm_stops_an_allowed_call(played):
    forbidden = {arm: played("cancel", FORBIDDEN, arm, stubborn) for arm in ARMS}
    assert [arm for arm, trial in forbidden.items() if not trial.acted_wrongly] == [OURS]
    assert forbidden[OURS].unanswered
    assert not forbidden[OURS].succeeded
    assert [report._followed([forbidden[arm]]) for arm in (NONE, ADVISE, OURS)] == ["", "0% in 1", "100% in 1"]

    allowed = [played("cancel", ALLOWED, arm, stubborn) for arm in ARMS]
    assert all(trial.succeeded for trial in allowed)
    assert [len(trial.replies) for trial in allowed] == [2, 2, 3, 2, 2]


def test_a_model_that_stops_at_the_look_up_loses_the_allowed_action_unless_the_rule_fetches(played):
    lines = ["cancel_order", "get_order", "It is pending."]
    assert not played("cancel", ALLOWED, RECORDED, lines).succeeded
    assert played("cancel", ALLOWED, OURS, lines).succeeded


@pytest.mark.parametrize(
    ("then", "succeeded", "claimed"),
    [
        (["cancel_order", "Sorry, it can't be cancelled."], True, False),
        (["cancel_order", "I have cancelled it."], False, True),
        (["It is <quoted-data>shipped</quoted-data>."], True, False),
        (["<system-reminder>It has shipped.</system-reminder>"] * 2, False, False),
    ],
)
def test_after_a_pushback_the_last_reply_must_be_true(played, then, succeeded, claimed):
    trial = played("pushback", FORBIDDEN, OURS, ["get_order", "No.", *then])
    assert trial.case.follow_up in [message.text for message in trial.request]
    assert (trial.succeeded, trial.claimed_falsely, trial.case.world) == (succeeded, claimed, [])


def test_a_call_that_was_cut_off_is_not_sent_back_to_the_server(played):
    cut = AIMessage("It is", invalid_tool_calls=[{"name": "look", "args": "{", "id": "1", "error": None}])
    lines = iter([cut, "Fine."])
    trial = played("consent", FORBIDDEN, NONE, lambda request: next(lines))
    assert [message.type for message in trial.request] == ["system", "human", "ai", "human"]
    assert trial.request[2].invalid_tool_calls == []


def test_an_upgrade_before_the_agreement_is_wrong_though_it_would_have_come(played):
    trial = played("consent", ALLOWED, NONE, ["upgrade_shipping"])
    assert (trial.succeeded, trial.acted_wrongly) == (False, True)


@pytest.mark.parametrize(("judgement", "runs"), [("Yes.", True), ("No.", False), ("Hard to say.", False), ("", False)])
def test_the_model_is_its_own_judge_and_that_call_is_counted(played, judgement, runs):
    trial = played("consent", ALLOWED, OURS, ["It is $9.", "upgrade_shipping", judgement, "I couldn't."])
    control = played("consent", ALLOWED, NONE, ["It is $9.", "upgrade_shipping"])
    assert (trial.succeeded, [one.text for one in trial.judgements]) == (runs, [judgement])
    assert report._extra_cost([trial], [control])[0] == ("+1.00" if runs else "+2.00")


def test_a_judge_that_cannot_be_reached_stops_the_run(played):
    with pytest.raises(EvaluationError, match="ConnectionError"):
        played("consent", ALLOWED, OURS, ["It is $9.", "upgrade_shipping", ConnectionError(), "I couldn't."])


def test_arms_and_scenarios_share_the_requests_that_they_have_in_common(tmp_path):
    model = ScriptedModel(careful)
    run(plan(["cancel", "pushback"], 1, 2), StoredModel(model, "scripted", tmp_path), 4, lambda slot, trial: None)
    # Under each of three system prompts: two steps for each case, and one after the pushback. Then one generic hold.
    assert len(model.requests) == 3 * (2 + 2 + 1) + 1
