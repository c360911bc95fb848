import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from langgraph_reminders._tools.cli import app


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rules").mkdir()
    Path("rules/tone.toml").write_text('[[reminder]]\ntext = "Be brief."\nwhen = "first()"\ncooldown = "10m"')


def check(*arguments):
    return CliRunner().invoke(app, ["check", *arguments], catch_exceptions=False)


def test_it_lists_what_is_in_force():
    Path("tone.toml").write_text('reminder_mode = "llm"\n[[reminder]]\ntext = "Be formal."\nmax_fires = 2')
    result = check("rules", "tone.toml")
    assert result.exit_code == 0
    assert result.stdout.splitlines()[:4] == [
        f"tone (tone.toml, overriding {Path('rules/tone.toml')})",
        "  at     user",
        "  text   Be formal.",
        "  limits max_fires = 2",
    ]
    assert "needs  Reminders(model=...)" in result.stdout
    assert result.stdout.endswith("2 reminders from 2 files, no problems.\n")


def test_it_reports_every_problem_and_fails():
    Path("rules/a.toml").write_text('[[reminder]]\ntext = "a"\nwhen = "frist()"\n[[prebuilt]]\nuse = "pined"')
    Path("rules/b.py").write_text("import no_such_module")
    result = check("absent.toml", "rules")
    assert result.exit_code == 1
    for complaint in ("absent.toml: does not exist", "'first'?", "'pinned'?", "b.py: line 1: ModuleNotFoundError"):
        assert complaint in result.stderr
    assert result.stdout.endswith("1 reminder from 1 file, 4 problems.\n")


def test_json_stays_json_when_a_file_prints():
    Path("rules/noisy.py").write_text("print('hello')\n1 / 0")
    result = check("rules", "--json")
    assert result.exit_code == 1
    assert json.loads(result.stdout) == {
        "ok": False,
        "reminders": [
            {
                "name": "tone",
                "label": "tone",
                "targets": ["user"],
                "when": "first()",
                "text": "Be brief.",
                "limits": {"cooldown": "600s"},
                "needs": [],
                "file": str(Path("rules/tone.toml")),
                "overrides": None,
            }
        ],
        "problems": [
            {"file": str(Path("rules/noisy.py")), "entry": "line 2", "cause": "ZeroDivisionError: division by zero"}
        ],
    }


def test_files_that_are_sound_alone_may_clash():
    for name, when in (("a", "first()"), ("b", "forked()")):
        entry = f'[[reminder]]\ntext = "Same."\nwhen = "{when}"\nmax_fires = 1\n[[reminder]]\ntext = "{name}"'
        Path(f"rules/{name}.toml").write_text(entry)
    result = check("rules")
    assert result.exit_code == 1
    assert "'Same.' is declared twice" in result.stderr


def test_a_broken_skill_is_a_problem():
    Path("skills/a").mkdir(parents=True)
    Path("skills/a/SKILL.md").write_text("---\nname: a\n---\n")
    Path("r.toml").write_text('[[prebuilt]]\nuse = "skills_reminder"\nskills = "skills"')
    result = check("r.toml")
    assert result.exit_code == 1
    assert "has no description" in result.stderr


def test_a_folder_with_nothing_to_check_fails():
    result = check(".")
    assert result.exit_code == 1
    assert "Subfolders are not searched" in result.stderr


def test_a_file_s_text_stays_text():
    Path("r.toml").write_text('[[reminder]]\nname = "[/bold]"\ntext = "[red]a \\u001b[2J :smile:"')
    result = check("r.toml")
    assert "[/bold] (r.toml)" in result.stdout
    assert r"[red]a \x1b[2J :smile:" in result.stdout
