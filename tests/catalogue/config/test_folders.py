import re

import pytest

from langgraph_reminders import load_reminders
from tests.support import Chat

IMPORT = "from langgraph_reminders import reminder\n"


def entry(text, name=None):
    return f'[[reminder]]\ntext = "{text}"\n' + (f'name = "{name}"\n' if name else "")


def test_dropped_files_load_in_order_and_lone_reminders_take_their_names(write, tmp_path):
    write("a.toml", entry("A"))
    write("B.py", IMPORT + "reminders = reminder(lambda ctx: 'B')")
    write("c.py", (IMPORT + "reminders = [reminder('C', name='c1'), [reminder('Ç', name='c2')]]").encode("utf-16"))
    write("d.py", IMPORT + "def reminders():\n    return reminder('D')")
    write("e.TOML", entry("E", "own"))
    write("f.toml", "")
    loaded = load_reminders(tmp_path)
    assert [one.name for one in loaded] == ["a", "B", "c1", "c2", "d", "own"]
    chat = Chat(loaded, allow_switches=True)
    chat.config["configurable"]["reminders"] = {"mute": ["d"]}
    assert chat.say() == [["A", "B", "C", "Ç", "E"]]


def test_a_project_overrides_a_user_s_folder_by_name(write, tmp_path):
    write("user/tone.toml", entry("Be casual."))
    write("user/units.toml", entry("Use metric.") + entry("Use ISO dates."))
    write("project/tone.py", IMPORT + "reminders = reminder('Be formal.')")
    write("project/x.toml", entry("Use metric.") + entry("Cite."))
    loaded = load_reminders(tmp_path / "user", tmp_path / "project")
    assert Chat(loaded).say() == [["Be formal.", "Use metric.", "Use ISO dates.", "Cite."]]
    assert len(loaded) == 4


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("b.toml", entry("B") + "[[reminder]]", "[[reminder]] 2: text is missing"),
        ("b.py", "x = 1\n1 / 0", "line 2: ZeroDivisionError"),
        ("b.py", "def (", "line 1: SyntaxError"),
        ("b.py", "raise SystemExit(3)", "line 1: SystemExit"),
        ("b.py", IMPORT + "REMINDERS = [reminder('B')]", "defines no `reminders`. Rename 'REMINDERS'."),
        ("b.py", "reminders = 'B'", "Wrap it in reminder(...)"),
        ("b.py", IMPORT + "reminders = [reminder('B', name='n')] * 2", "2 reminders are named 'n'"),
    ],
)
def test_a_broken_file_in_a_folder_raises(write, tmp_path, name, content, complaint):
    write("a.toml", entry("A"))
    broken = write(name, content)
    write("c.toml", entry("C"))
    with pytest.raises(ValueError, match=re.escape(complaint)) as raised:
        load_reminders(tmp_path)
    assert str(raised.value).startswith(str(broken))


def test_one_error_names_every_broken_file(write, tmp_path):
    write("a.toml", "=")
    (tmp_path / "b.toml").symlink_to(tmp_path / "gone")
    with pytest.raises(ValueError, match=r"a\.toml: line 1.*\n.*b\.toml: can't be read"):
        load_reminders(tmp_path)


def test_python_runs_only_where_the_caller_pointed(write, tmp_path, monkeypatch):
    marker = tmp_path / "ran"
    for name in ("app/sub/a.py", "app/_helper.py", "app/.hidden.py", "app/a.py.bak", "skills/s/run.py", "beside.py"):
        write(name, f"open({str(marker)!r}, 'w').close()")
    write("skills/s/SKILL.md", "---\ndescription: Ship\n---\n")
    write("app/r.toml", '[[prebuilt]]\nuse = "skills_reminder"\nskills = ["../skills"]')
    monkeypatch.chdir(tmp_path)
    assert len(load_reminders("app", write("named.toml", entry("A")))) == 2
    with pytest.raises(ValueError, match="is not a path"):
        load_reminders("")
    assert not marker.exists()


def test_a_python_file_is_read_afresh_and_shadows_no_module(write, tmp_path):
    source = IMPORT + "import json, dataclasses\n@dataclasses.dataclass\nclass A:\n    n: 'int'\n"
    for number in "12":
        write("json.py", source + f"reminders = reminder(lambda ctx: json.dumps(A({number}).n))")
        assert Chat(load_reminders(tmp_path)).say() == [[number]]
    assert [path.name for path in tmp_path.iterdir()] == ["json.py"]


def test_a_missing_path_is_a_mistake_unless_it_is_optional(write, tmp_path, monkeypatch):
    write("reminders.toml", entry("A"))
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(ValueError, match=r"does not exist\. Did you mean 'reminders\.toml'"):
        load_reminders("~/reminder.toml")
    assert len(load_reminders("~/absent", "~/reminders.toml", missing_ok=True)) == 1


def test_wrong_arguments_name_the_fix(tmp_path):
    with pytest.raises(TypeError, match=r"write \*paths"):
        load_reminders([tmp_path])


def test_a_project_s_date_replaces_the_user_s_in_another_zone(write, tmp_path):
    for folder, zone in ("user", "Asia/Tokyo"), ("project", "America/Los_Angeles"):
        write(f"{folder}/date.toml", f'[[prebuilt]]\nuse = "date_reminder"\ntz = "{zone}"\n')
    [[date]] = Chat(load_reminders(tmp_path / "user", tmp_path / "project")).say()
    assert "America/Los_Angeles" in date


@pytest.mark.parametrize(
    "when",
    [
        "lambda ctx: ctx.content == {!r}",
        "always() & (lambda ctx: ctx.content == {!r})",
        "state_matches('messages', lambda messages: messages[-1].text == {!r})",
    ],
)
@pytest.mark.parametrize("files", [1, 2])
def test_one_text_under_two_functions_of_one_name_is_two_reminders(when, files, tmp_path):
    declared = [f"reminder('Same.', when={when.format(word)})" for word in "ab"]
    for number, group in enumerate(
        [declared] if files == 1 else [[line, "reminder('x', when=~always())"] for line in declared]
    ):
        imports = "from langgraph_reminders import reminder\nfrom langgraph_reminders.predicates import *"
        (tmp_path / f"{number}.py").write_text(f"{imports}\nreminders = [{', '.join(group)}]")
    chat = Chat(load_reminders(tmp_path))
    assert chat.say("a") + chat.say("b") + chat.say("c") == [["Same."], ["Same."], []]
