"""Declarations: how they read, and how mistakes are reported. Each case is the source that a user would write."""

from datetime import timedelta

import pytest

from langgraph_reminders import Reminders, predicates, reminder
from langgraph_reminders.matching import BM25Classifier

NAMES = {**vars(predicates), "timedelta": timedelta, "BM25Classifier": BM25Classifier}


@pytest.mark.parametrize(
    "source",
    [
        "first() & ~once('a')",
        "(first() | after_turn(3)) & chance(0.5)",
        "tool_output(name=['a', 'b'], input={'path': 'x'})",
        "within_last_n(3, tool_failed_streak('bash', gte=2))",
        "elapsed_exceeds(timedelta(seconds=60))",
        "content_matches(('help',), threshold=0.2)",
    ],
)
def test_repr_reads_like_the_source(source):
    assert repr(eval(source, NAMES)) == source


def test_repr_is_the_same_in_every_process():
    class Mine:
        def match(self, query, *, top_n, threshold):
            return []

    assert "0x" not in repr(predicates.classifies(Mine()))


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("first_n(0)", "n must be greater than 0, not 0"),
        ("first_n(True)", "n must be"),
        ("after_turn(-1)", "n must be"),
        ("every_n_turns(1.5)", "n must be"),
        ("every_n_steps(2, first_after=0)", "first_after must be"),
        ("every_n_tool_calls()", "missing a required argument: 'n'"),
        ("once(' ')", "id must be"),
        ("chance(30)", "p must be a number from 0 to 1"),
        ("chance(float('nan'))", "p must be"),
        ("all_of(first, always())", "with its brackets"),
        ("any_of([first()])", "predicates must be"),
        ("not_(True)", "p must be"),
        ("predicate('x')", "fn must be"),
        ("within_last_n(2, any_tool_called)", "with its brackets"),
        ("every_of_last_n(0, always())", "n must be"),
        ("content_includes([])", "words must be"),
        ("content_includes(['a', ''])", "words must be"),
        ("content_pattern('(')", "regex must be a valid regular expression"),
        ("content_matches([1])", "topics must be"),
        ("content_matches(['a'], threshold=2)", "threshold must be a number from 0 to 1"),
        ("classifies(['a'])", "classifier must be"),
        ("classifies(BM25Classifier(['a']), threshold=2)", "threshold must be a number from 0 to 1"),
        ("tool_output(name=3)", "name must be"),
        ("tool_output(name=iter(['a']))", "name must be"),
        ("tool_output(state='error')", "state must be 'output-available'"),
        ("tool_output(output='a', error_text='b')", "output and error_text imply different states"),
        ("tool_output(input='a')", "input must be"),
        ("tool_call(state='output-error', output='a')", "imply different states"),
        ("tool_call(reason='a')", "unexpected keyword argument 'reason'"),
        ("tool_called(None)", "name must be"),
        ("result_contains('')", "text must be"),
        ("input_matches('path', 3)", "text must be"),
        ("tool_call_count('a')", "give a count"),
        ("tool_failed_streak('a', eq=1, gte=1)", "give a count"),
        ("last_assistant_length(gte=3, lte=2)", "gte=3 is above lte=2"),
        ("repeated_call(1)", "times must be"),
        ("usage_exceeds(0)", "tokens must be"),
        ("context_exceeds(1.5)", "tokens must be"),
        ("elapsed_exceeds(60)", "duration must be a timedelta"),
        ("resumed(idle=timedelta(hours=-1))", "idle must be"),
        ("day_changed('Mars/Olympus')", "tz must be a time zone"),
        ("state_changed('')", "key must be"),
    ],
)
def test_a_bad_argument_names_itself(source, complaint):
    with pytest.raises((TypeError, ValueError)) as raised:
        eval(source, NAMES)
    assert str(raised.value).startswith(source.partition("(")[0] + "(): ")
    assert complaint in str(raised.value)


def test_a_share_of_an_unknown_window_is_refused_inside_a_window_too():
    with pytest.raises(ValueError, match="context_window="):
        Reminders(reminder("note", when=predicates.within_last_n(2, predicates.context_exceeds(0.5))))
