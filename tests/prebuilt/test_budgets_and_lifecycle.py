from datetime import timedelta

import pytest

from langgraph_reminders.prebuilt import (
    budget_reminder,
    context_large,
    model_switched,
    post_compaction,
    session_resumed,
    token_usage,
)
from tests.prebuilt.stage import Stage, usage, use

OK = use("bash")


def shares(sent):
    return [next((word for note in notes for word in note.split() if "%" in word), None) for notes in sent]


def test_each_share_of_the_window_is_announced_once_until_compaction(whole_stage):
    chat = whole_stage(token_usage, context_window=10_000)
    chat.say()
    sent = [chat.run(OK, **usage(tokens)) for tokens in (4000, 5000, 4900, 5100, 9500, 9900)]
    assert shares(sent) == [None, "50%", None, None, "90%", None]
    chat.compact()
    assert shares([chat.run(OK), chat.run(OK, **usage(7500))]) == [None, "75%"]


def test_a_large_context_is_estimated_when_usage_is_missing(whole_stage):
    chat = whole_stage(context_large)
    chat.say()
    half = use("bash", "word " * 62_000)
    sent = chat.steps([half, half, OK])
    assert list(sent) == [2]
    assert "150,000 tokens" in sent[2][0]


@pytest.mark.parametrize(
    "budget",
    [{"tokens": 4000}, {"steps": 4}, {"cost": 0.016, "input_price": 2.5, "output_price": 10}],
    ids=lambda budget: next(iter(budget)),
)
def test_each_share_of_a_budget_is_announced_once(stage, budget):
    chat = stage(lambda: budget_reminder(**budget))
    chat.say()
    assert shares([chat.run(OK, **usage(800, 200)) for _ in range(5)]) == [None, "50%", "75%", "90%", None]


def test_a_token_budget_is_silent_without_usage():
    chat = Stage(lambda: budget_reminder(tokens=1))
    assert [chat.say(), chat.run(OK)] == [[], []]


def test_every_compaction_is_announced(whole_stage):
    chat = whole_stage(post_compaction)
    assert [chat.say(), chat.run(OK)] == [[], []]
    for move in (lambda: chat.run(OK), chat.say):
        chat.compact()
        assert [len(move()), len(chat.run(OK))] == [1, 0]


def test_a_switch_of_model_is_announced(stage):
    chat = stage(model_switched)
    chat.say()
    assert [len(chat.run(OK, response_metadata={"model_name": name})) for name in "aabba"] == [0, 0, 1, 0, 1]


def test_a_return_is_announced(stage):
    chat, sent = stage(session_resumed), []
    for minutes in (90, 59, 60, 0):
        chat.clock.advance(timedelta(minutes=minutes))
        sent.append(len(chat.say()))
        chat.answer()
    assert sent == [0, 0, 1, 0]
