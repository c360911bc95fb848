from pathlib import Path
from types import SimpleNamespace

import pytest

from langgraph_reminders.matching import Skill, load_skills

PLAIN = "---\nname: deploy\ndescription: Ships the café\n---\n# Deploy\n---\n"


def save(folder, content):
    folder.mkdir(parents=True, exist_ok=True)
    (file := folder / "SKILL.md").write_bytes(content.encode() if isinstance(content, str) else content)
    return str(file)


@pytest.mark.parametrize(
    "value",
    [
        Skill("a", "b", "c"),
        {"name": "a", "description": "b", "path": "c", "license": None, "allowed_tools": []},
        SimpleNamespace(name="a", description="b", path=Path("c")),
    ],
)
def test_anything_with_the_fields_is_a_skill(value):
    assert Skill.of(value) == Skill("a", "b", "c")


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        ("deploy", TypeError, "has no name"),
        ({"name": "a"}, TypeError, "has no description"),
        ({"name": 1, "description": "b"}, TypeError, "name that is not a string"),
        ({"name": "a", "description": "b", "path": 1}, TypeError, "path must be a string"),
        ({"name": " ", "description": "b"}, ValueError, "name is blank"),
    ],
)
def test_anything_else_is_refused(value, error, message):
    with pytest.raises(error, match=message):
        Skill.of(value)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "  \n"),
        "\n" + PLAIN,
        PLAIN.replace("Ships the", ">\n  Ships\n  the"),
        PLAIN.replace("Ships the", "|-\n  Ships\n  the"),
        PLAIN.replace("name: deploy\n", ""),
        PLAIN.replace("name:", "Name:"),
        PLAIN.replace(": ", ":\xa0"),
        PLAIN.replace("name:", "metadata:\n\tversion: 1\nname:"),
        PLAIN.partition("\n#")[0],
    ],
)
def test_files_load_as_people_save_them(tmp_path, content):
    path = save(tmp_path / "deploy", content)
    assert load_skills(tmp_path) == [Skill("deploy", "Ships the café", path)]


@pytest.mark.parametrize(
    "description",
    [
        'Use when: it says "go"',
        "Use when:\n  releasing: always",
        "[Beta] Ships",
        "`git` tips",
        '"Go" means: go',
        "no",
    ],
)
def test_an_unquoted_description_is_taken_as_written(tmp_path, description):
    save(tmp_path, f"---\ndescription: {description}\nname: 2024\n---")
    (skill,) = load_skills(tmp_path)
    assert (skill.name, skill.description) == ("2024", " ".join(description.split()))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# Title", "no front matter"),
        ("---\nname: a\n", "no front matter"),
        ("---\n- a\n---", "not a mapping"),
        ("---\nname: a\n---", "no description"),
        ("---\ndescription: [a, b]\n---", "description is a list"),
        ("\n---\ndescription: a\nname: b: c\n---", "(line 4)"),
        (PLAIN.encode("cp1252"), "save the file as UTF-8"),
    ],
)
def test_a_broken_file_is_reported_and_the_others_load(tmp_path, caplog, content, cause):
    broken = save(tmp_path / "broken", content)
    save(tmp_path / "good", PLAIN)
    assert [skill.name for skill in load_skills(tmp_path)] == ["deploy"]
    (record,) = caplog.records
    assert (record.name, record.levelname) == ("langgraph_reminders", "WARNING")
    assert broken in record.message
    assert cause in record.message


def test_nested_and_linked_skills_are_found_but_not_a_skills_own_templates(tmp_path):
    root, nameless = tmp_path / "skills", "---\ndescription: b\n---"
    for folder in (root / "team/nested", root / "team/nested/template", tmp_path / "elsewhere"):
        save(folder, nameless)
    (root / "linked").symlink_to(tmp_path / "elsewhere")
    (root / "loop").symlink_to(root)
    assert [skill.name for skill in load_skills(root)] == ["linked", "nested"]


def test_a_skill_inside_another_loads_but_displaces_none(tmp_path, caplog):
    folders = {"a": "a", "a/scaling/latency": "latency", "a/examples/z": "z", "a/.venv/lib": "lib", "z": "z"}
    paths = {folder: save(tmp_path / folder, PLAIN.replace("deploy", name)) for folder, name in folders.items()}
    template = save(tmp_path / "a/template", "---\ndescription: b\n---")
    assert [skill.path for skill in load_skills(tmp_path)] == [paths["a"], paths["z"], paths["a/scaling/latency"]]
    assert f"{template}: it has no name" in caplog.text


@pytest.mark.parametrize(("value", "expected"), [("true", True), ("True # why", True), ("yes", True), ("false", False)])
def test_a_skill_for_the_user_alone_loads_with_its_flag(tmp_path, value, expected):
    fields = f"argument-hint: [file] [mode]\ndisable-model-invocation: {value}\nname:"
    path = save(tmp_path, PLAIN.replace("name:", fields))
    assert load_skills(tmp_path) == [Skill("deploy", "Ships the café", path, expected)]


def test_a_later_folder_overrides_but_a_clash_within_one_is_reported(tmp_path, caplog):
    first, second = save(tmp_path / "a", PLAIN), save(tmp_path / "b", PLAIN)
    assert [skill.path for skill in load_skills(tmp_path / "a", tmp_path / "b")] == [second]
    assert not caplog.records
    assert [skill.path for skill in load_skills(tmp_path)] == [first]
    assert "also named 'deploy'" in caplog.text


def test_bad_folders_fail_at_once(tmp_path):
    with pytest.raises(FileNotFoundError, match="missing does not exist"):
        load_skills(tmp_path / "missing")
    with pytest.raises(NotADirectoryError, match="its folder"):
        load_skills(save(tmp_path, PLAIN))
    with pytest.raises(TypeError, match=r"load_skills\(\*folders\)"):
        load_skills([tmp_path])
    with pytest.raises(TypeError, match="at least one folder"):
        load_skills()
