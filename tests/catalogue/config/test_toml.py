import re
from datetime import timedelta

import pytest

from langgraph_reminders import ReminderOptions, load_reminders, prebuilt
from langgraph_reminders._catalogue.config.schema import Options
from langgraph_reminders._catalogue.config.toml_file import FACTORIES
from langgraph_reminders.testing import call
from tests.support import Chat, follow

SPIRAL = """
[[reminder]]
name = "bash-spiral"
text = "bash keeps failing. Change the approach."
target = "tool-output"
when = 'tool_output(name="bash") & tool_failed_streak("bash", gte=3)'
cooldown = 10

[[prebuilt]]
use = "date_reminder"
tz = "Asia/Tokyo"
"""


def test_a_file_s_reminders_reach_the_model(write):
    chat = Chat(load_reminders(write("r.toml", SPIRAL)), follow([call("bash", command="false")] * 4))
    (date,), *later = chat.say()
    assert "Asia/Tokyo" in date
    assert later == [[], [], ["bash keeps failing. Change the approach."], []]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_files_as_people_save_them(write, encoding, newline):
    text = 'reminder_mode = " First"\n[[reminder]]\ntarget = "USER"\ntext = """\nCafé ☕\n日本語"""\n'
    path = write("r.toml", text.replace("\n", newline).encode(encoding))
    assert Chat(load_reminders(path)).say() == [["Café ☕\n日本語"]]


@pytest.mark.parametrize("spelling", ['"90m"', '"1h 30m"', '"1.5 hours"', '"5400s"', "{ hours = 1, minutes = 30 }"])
def test_a_cooldown_in_time(write, spelling):
    (one,) = load_reminders(write("r.toml", f'[[reminder]]\ntext = "a"\ncooldown = {spelling}'))
    assert one.cooldown == timedelta(minutes=90)


def test_a_table_as_text_is_a_fragment(write):
    path = write("r.toml", '[reminder]\ntext = { tone = "a < b" }')
    assert Chat(load_reminders(path)).say() == [["<tone>a &lt; b</tone>"]]


def test_a_prebuilt_takes_when_text_and_options(write):
    path = write(
        "r.toml",
        """
        [[prebuilt]]
        use = "tool_reminder"
        tool = ["bash"]
        text = "Careful."
        when = 'input_matches("command", "rm")'
        max_fires = 1
        """,
    )
    steps = [call("bash", command=command) for command in ("ls", "rm a", "rm b")]
    assert Chat(load_reminders(path), follow(steps)).say() == [[], [], ["Careful."], []]


def test_a_prebuilt_takes_durations_and_may_be_a_set(write):
    path = write(
        "r.toml", '[[prebuilt]]\nuse = "session_resumed"\nidle = "2h"\n[[prebuilt]]\nuse = "temporal_reminder"'
    )
    expected = [prebuilt.session_resumed(idle=timedelta(hours=2)), *prebuilt.temporal_reminder()]
    assert list(map(repr, load_reminders(path))) == list(map(repr, expected))


def test_skill_folders_are_relative_to_the_file(write, tmp_path, monkeypatch):
    skill = write("app/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ship a release\n---\n")
    write("app/r.toml", '[[prebuilt]]\nuse = "skills_reminder"\nskills = "skills"')
    monkeypatch.chdir(tmp_path)
    [[hint]] = Chat(load_reminders("app/r.toml")).say("ship the release")
    assert str(skill) in hint


def test_files_offer_every_option_and_only_reminder_factories():
    assert set(Options.model_fields) == {*ReminderOptions.__annotations__, "text", "when"}
    assert {"pinned", "coding_reminders", "skills_reminder"} <= FACTORIES.keys()
    assert not {"notify", "ReminderTracker", "transcript_generator"} & FACTORIES.keys()


ENTRY = '[[reminder]]\nname = "x"\ntext = "a"\n'


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (ENTRY + "cooldwn = 1", "[[reminder]] 1 ('x'): unknown key 'cooldwn'. Did you mean 'cooldown'?"),
        (ENTRY + 'target = "tool_output"', "target: unknown value 'tool_output'. Did you mean 'tool-output'?"),
        (ENTRY + 'when = "frist()"', "('x'): when: unknown predicate 'frist'. Did you mean 'first'?"),
        (ENTRY + 'when = "tool_output()"', 'Set target = "tool-output"'),
        (ENTRY + 'target = "steer"', "needs `when`"),
        (ENTRY + 'cooldown = "10"', "Give it a unit"),
        (ENTRY + 'cooldown = "1 month"', "unknown unit of time 'month'"),
        (ENTRY + "cooldown = true", "cooldown: must be a whole number of boundaries"),
        (ENTRY + "max_fires = true", "max_fires: must be a whole number"),
        (ENTRY + 'reminder_mode = "off"', "Move it above the first table"),
        (ENTRY + 'use = "pinned"', "Put a [[prebuilt]] line above it"),
        (ENTRY + ENTRY, "2 reminders are named 'x'"),
        ('[[reminder]]\nname = "x"', "text is missing"),
        ('[[reminder]]\ntext = " "', "text is empty"),
        ('text = "a"', "Put a [[reminder]] line above it"),
        ('reminder = "a"', "must be a table"),
        ('[[reminders]]\ntext = "a"', "Did you mean 'reminder'?"),
        ('reminder_mode = "contxt"', "Did you mean 'context'?"),
        ('reminder_model = "haiku"', 'must be "provider:name"'),
        ('reminder_mode = "off"\n[[prebuilt]]\nuse = "periodic_reminder"', "Keep one of them"),
        ('[[prebuilt]]\nuse = "date_remindr"', "Did you mean 'date_reminder'?"),
        ('[[prebuilt]]\nuse = "notify"', "unknown prebuilt reminder 'notify'"),
        ('[[prebuilt]]\nuse = "failure_spiral"\nafer = 2', "Did you mean 'after'?"),
        ('[[prebuilt]]\nuse = "date_reminder"\ntz = "Tokio"', "tz must be a time zone"),
        ('[[prebuilt]]\nuse = "pinned"', "missing a required argument: 'text'"),
        ('[[prebuilt]]\nuse = "skills_reminder"\nskills = "nowhere"', "nowhere does not exist"),
        (ENTRY + "as_part = True", "line 4: invalid TOML in 'as_part = True': Invalid value. Write true and false"),
        ("[[reminder]]\ntext = \u201ca\u201d", "curly quotes"),
        ('[[reminder]]\ntext = "C:\\dir"', "backslashes in 'single quotes'"),
        ('[[reminder]]\ntext = "café"'.encode("cp1252"), "line 2: is not valid UTF-8. Save the file as UTF-8."),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * 1_000_001, "over the limit"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_mistake_names_the_file_the_entry_and_the_fix(write, content, complaint):
    path = write("r.toml", content)
    with pytest.raises(ValueError, match=f"^{re.escape(str(path))}: .*{re.escape(complaint)}"):
        load_reminders(path)


def test_every_mistake_is_reported_once(write):
    path = write("r.toml", 'periodic = true\n[[reminder]]\ntxt = "a"\npriority = "high"\n[[prebuilt]]\nuse = 3')
    with pytest.raises(ValueError, match="periodic_reminder") as raised:
        load_reminders(path)
    assert [line.removeprefix(f"{path}: ") for line in str(raised.value).splitlines()] == [
        "unknown key 'periodic'. Did you mean 'periodic_reminder'?",
        "[[reminder]] 1: priority: must be a whole number, not 'high'.",
        "[[reminder]] 1: unknown key 'txt'. Did you mean 'text'?",
        "[[prebuilt]] 1 (3): use: must be text in quotes, not 3.",
    ]
