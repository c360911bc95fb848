import sys
import unicodedata
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langgraph_reminders import reminder
from langgraph_reminders.matching import Skill
from langgraph_reminders.matching._unicode import normalize
from langgraph_reminders.prebuilt import skills_reminder
from langgraph_reminders.predicates import content_includes, content_matches
from langgraph_reminders.testing import fired


@pytest.fixture
def runs_of_marks(monkeypatch):
    """The length of each run of marks that Python was asked to sort."""
    lengths, original = [], unicodedata.normalize

    def recording(form, text):
        runs = groupby(text, lambda char: unicodedata.combining(original("NFKD", char)[0]) > 0)
        lengths.extend(len(list(run)) for is_mark, run in runs if is_mark)
        return original(form, text)

    monkeypatch.setattr(unicodedata, "normalize", recording)
    return lengths


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(["NFC", "NFD", "NFKC"]), st.lists(st.text(max_size=20)).map(" ".join))
def test_ordinary_text_is_normalised_as_python_does_it(form, text):
    assert normalize(form, text) == unicodedata.normalize(form, text)


def test_every_character_that_decomposes_to_a_mark_is_sorted_in_short_runs(runs_of_marks):
    chars = map(chr, range(sys.maxunicode + 1))
    marks = [char for char in chars if unicodedata.combining(char) or unicodedata.decomposition(char)]
    normalize("NFKC", " ".join(char * 31 for char in marks))
    assert max(runs_of_marks) == 30


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0f73", "\uff9e\u0301"])
def test_a_flood_of_marks_is_cheap_and_hides_nothing(runs_of_marks, marks):
    reminders = [
        reminder("includes", when=content_includes("café")),
        reminder("matches", when=content_matches("café")),
        skills_reminder([Skill("menu", "Lists what the café serves")], text="skill"),
    ]
    notes = fired(reminders, f"a{marks * 2000} cafe\u0301")
    assert sorted("\n".join(notes).split()) == ["includes", "matches", "skill"]
    assert max(runs_of_marks) <= 30
