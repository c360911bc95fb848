import pytest

from langgraph_reminders import Reminders, reminder
from langgraph_reminders.predicates import chance, context_exceeds
from langgraph_reminders.testing import fired


@pytest.mark.parametrize(
    "when",
    [context_exceeds(50), context_exceeds(tokens=50), context_exceeds(0.5), context_exceeds(fraction=0.5)],
    ids=repr,
)
def test_a_context_size_by_position_or_by_name(when):
    reminders = Reminders(reminder("large", when=when), context_window=100)
    assert (fired(reminders, ["short"]), fired(reminders, ["long " * 50])) == ([], ["large"])


def test_chance_varies_without_a_thread():
    one = reminder("x", when=chance(0.5))
    assert 30 < sum(len(fired(one, [f"question {number}"])) for number in range(100)) < 70
