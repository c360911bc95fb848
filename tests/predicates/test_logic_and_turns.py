import pytest

from langgraph_reminders import reminder
from langgraph_reminders.predicates import (
    after_turn,
    all_of,
    always,
    any_of,
    chance,
    content_includes,
    every_n_steps,
    every_n_turns,
    first,
    first_n,
    not_,
    once,
    predicate,
)
from langgraph_reminders.testing import fired
from tests.prebuilt.stage import Stage, use


async def is_even_turn(ctx):
    return ctx.turn % 2 == 0


@pytest.mark.parametrize(
    ("when", "turns"),
    [
        (first(), [1]),
        (first_n(2), [1, 2]),
        (after_turn(2), [3, 4]),
        (every_n_turns(2), [2, 4]),
        (always(), [1, 2, 3, 4]),
        (once("hello") & after_turn(1), [2]),
        (all_of(after_turn(2), is_even_turn), [4]),
        (any_of(first(), is_even_turn), [1, 2, 4]),
        (not_(is_even_turn), [1, 3]),
        (is_even_turn & ~first_n(2) | predicate(lambda ctx: ctx.turn == 1), [1, 4]),
    ],
    ids=repr,
)
def test_turns(stage, when, turns):
    chat = stage(lambda: reminder("note", when=when))
    assert [turn for turn in range(1, 5) if chat.say()] == turns


def test_no_conditions_make_all_of_true_and_any_of_false():
    assert fired([reminder("all", when=all_of()), reminder("any", when=any_of())], "hi") == ["all"]


def test_the_right_side_is_skipped_once_the_answer_is_known():
    def explode(ctx):
        raise AssertionError

    assert fired([reminder("or", when=first() | explode), reminder("and", when=~first() & explode)], "hi") == ["or"]


def test_python_keywords_point_to_the_operators():
    with pytest.raises(TypeError, match="`&`"):
        _ = first() and content_includes("x")


@pytest.mark.parametrize(("when", "steps"), [(every_n_steps(3), [3, 6]), (every_n_steps(3, 1), [1, 4])], ids=repr)
def test_steps_count_from_one_in_each_turn(stage, when, steps):
    chat = stage(lambda: reminder("note", when=when, target=("user", "steer")))
    for _ in range(2):
        sent = [chat.say(), *(chat.run(use("bash")) for _ in range(5))]
        assert [step for step, notes in enumerate(sent, 1) if notes] == steps


def draws(p, thread="t", condition="sync"):
    chat = Stage(
        lambda: [reminder(name, when=chance(p), target="steer") for name in map(str, range(50))],
        condition,
        thread=thread,
    )
    chat.say()
    return [chat.run(use("bash")) for _ in range(10)]


def test_chance_has_its_probability():
    assert [sum(map(len, draws(p))) for p in (0, 1)] == [0, 500]
    assert 120 < sum(map(len, draws(0.3))) < 180


def test_chance_repeats_on_a_replay_and_differs_between_threads_and_boundaries():
    drawn = draws(0.5)
    assert drawn == draws(0.5, condition="restarted")
    assert drawn != draws(0.5, thread="other")
    assert drawn[0] != drawn[1]
