"""Ledgers hold fingerprints, so a value's fingerprint may never change."""

import json
from hashlib import blake2b

from hypothesis import example, given
from hypothesis import strategies as st

from langgraph_reminders import fingerprint

text = st.text(st.characters(exclude_categories=()), max_size=5)


@given(st.dictionaries(text, text | st.integers() | st.none() | st.lists(text, max_size=1), max_size=3))
@example({"b": 'a "quote"\n', "a": "é\ud800😀"})
@example({1: "a key that is no string"})
def test_arguments_are_digested_as_sorted_ascii_json(arguments):
    digested = f"tool\0{json.dumps(arguments, sort_keys=True)}"
    assert fingerprint("tool", arguments) == blake2b(digested.encode(), digest_size=6).hexdigest()
