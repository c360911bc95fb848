import pytest

from langgraph_reminders.matching._front_matter import split_front_matter


@pytest.mark.parametrize(
    ("block", "fields"),
    [
        ("argument-hint: [file] [mode]", {"argument-hint": "[file] [mode]"}),
        ("globs: *.ts, **/*.tsx\nalwaysApply: false", {"globs": "*.ts, **/*.tsx", "alwaysapply": "false"}),
        ("paths:\n  - **/*.ts\n  - src/*.js", {"paths": ["**/*.ts", "src/*.js"]}),
        ("metadata:\n  author: @ann\n  tags: [a, b]", {"metadata": {"author": "@ann", "tags": ["a", "b"]}}),
        ("a: Use when: this\n\n  or: that\nb: c # note", {"a": "Use when: this or: that", "b": "c"}),
        ("a: |\n  b: *c\n\n  d: *e\nf: *g", {"a": "b: *c\n\nd: *e\n", "f": "*g"}),
        ("a: [\n  b,\n]\nc: *d", {"a": ["b"], "c": "*d"}),
    ],
)
def test_only_a_value_that_yaml_refuses_is_taken_as_written(block, fields):
    assert split_front_matter(f"---\n{block}\n---\nBody") == (fields, "Body")


@pytest.mark.parametrize("top", ["", "---\n---\n", "\ufeff---\n# No fields\n---\n"])
def test_the_body_is_untouched_and_fields_are_optional(top):
    body = "# Rule\n\tA\xa0b\n---\nc: d\n---\n"
    assert split_front_matter(top + body) == ({}, body)


@pytest.mark.parametrize(
    ("block", "cause"), [("a: *b\n  c\nstray\nd: e", r"line 5"), ("a: " + "[" * 600, "nested too deeply")]
)
def test_what_cannot_be_repaired_is_named(block, cause):
    with pytest.raises(ValueError, match=cause):
        split_front_matter(f"---\n{block}\n---")
