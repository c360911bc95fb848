"""What an evaluation writes counts only if the part that wrote it is true, and the text is delivered."""

import pytest

from langgraph_reminders import Predicate, reminder
from langgraph_reminders.predicates import chance, once
from langgraph_reminders.testing import Run


def writes(name, answer):
    def test(ctx):
        ctx.facts[name] = ctx.memory[name] = ctx.facts["both"] = True
        return answer

    return Predicate(test)


@pytest.mark.parametrize(
    "when",
    [
        writes("lost", False) | writes("kept", True),
        (writes("lost", True) & writes("gone", False)) | writes("kept", True),
        writes("kept", True) & (writes("lost", False) | (lambda ctx: "lost" not in ctx.facts)),
    ],
)
def test_a_branch_that_fails_leaves_no_facts_and_no_memory(host, when):
    chat = host(reminder(lambda ctx: f"{sorted(ctx.facts)} {list(ctx.memory)}", name="r", when=when), strict=True)
    assert chat.say() == [["['both', 'kept'] ['kept']"]]


def test_a_latch_under_two_negations_is_spent(host):
    chat = host(reminder("Hello.", when=~(~once("a") | ~once("b"))))
    assert chat.say() + chat.say() == [["Hello."], []]
    assert chat.state["reminders"]["latches"] == ["a", "b"]


@pytest.mark.parametrize(("when", "share"), [(chance(0.5) & chance(0.5), 0.25), (chance(0.5) | chance(0.5), 0.75)])
def test_two_chances_are_independent(when, share):
    runs = (Run(config={"configurable": {"thread_id": str(thread)}}) for thread in range(600))
    assert sum(len(run.fired(reminder("Hi.", when=when), "hi")) for run in runs) / 600 == pytest.approx(share, abs=0.06)
