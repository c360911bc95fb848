"""Rule files that can't be sent whole, or at all."""

import re

import pytest

from langgraph_reminders.prebuilt import rule_files
from tests.projects import write
from tests.support import Chat

LINES = "".join(f"Rule {number}: keep the cafés tidy.\n" for number in range(1, 9000))


@pytest.mark.parametrize(
    ("path", "top", "others"),
    [
        ("AGENTS.md", "", {}),
        ("AGENTS.md", "\n\n", {}),
        (".cursor/rules/all.mdc", "---\nalwaysApply: true\n---\n\n", {}),
        ("docs/style.md", "---\ntitle: Style\n---\n", {"CLAUDE.md": "@docs/style.md"}),
    ],
)
def test_a_long_rule_is_sent_once_up_to_a_line_that_the_model_is_told(tmp_path, path, top, others):
    chat = Chat(rule_files(write(tmp_path, {path: top + LINES, **others})), strict=True)
    [[note]] = chat.say()
    _heading, *sent, _blank, pointer = note.splitlines()
    file, line = re.search(r"<quoted-data>(.*)</quoted-data>, from line (\d+)", pointer).groups()
    rest = (tmp_path / file).read_text(encoding="utf-8").splitlines()[int(line) - 1 :]
    assert sent + rest == LINES.splitlines()
    assert 79_000 < len("\n".join(sent)) <= 80_000
    assert chat.say() == [[]]


def test_one_endless_line_is_cut_too(tmp_path):
    [[note]] = Chat(rule_files(write(tmp_path, {"AGENTS.md": "Be kind.\n" + "規則" * 100_000}))).say()
    assert "Be kind.\n規則" in note
    assert "from line 2," in note


def test_a_file_that_cannot_be_read_is_one_event_in_each_thread(tmp_path):
    rules = rule_files(write(tmp_path, {"AGENTS.md": b"caf\xe9 au lait", "CLAUDE.md": "Be kind."}))
    for thread in "ab":
        events = []
        chat = Chat(rules, thread=thread, on_event=events.append)
        assert "Be kind." in chat.say()[0][0]
        chat.say()
        [error] = [event.error for event in events if event.kind == "error"]
        assert re.search(r"AGENTS\.md.*UTF-8", str(error))
