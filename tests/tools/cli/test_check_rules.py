import json

import pytest
from typer.testing import CliRunner

from langgraph_reminders._tools.cli import app
from tests.projects import cursor, write


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "AGENTS.md": "All",
        ".cursor/rules/ts.mdc": cursor("*.ts, [red]/*"),
        ".cursor/rules/manual.mdc": "On request",
        "reminders.toml": '[[prebuilt]]\nuse = "rule_files"\nroot = "."',
    }
    write(tmp_path, files)


def check(*arguments):
    return CliRunner().invoke(app, ["check", *arguments], catch_exceptions=False)


def test_it_lists_the_rules_and_those_for_a_path():
    assert check("--rules", ".", "--path", "src/a.ts", "--path", "a.py").stdout.splitlines() == [
        ".cursor/rules/manual.mdc (never sent: it has no globs)",
        ".cursor/rules/ts.mdc (*.ts, [red]/*)",
        "AGENTS.md (always)",
        "Rules for src/a.ts: .cursor/rules/ts.mdc, AGENTS.md",
        "Rules for a.py: AGENTS.md",
        "3 rule files, no problems.",
    ]


def test_it_finds_the_rules_of_a_reminder_file():
    assert check("reminders.toml").stdout.endswith("1 reminder from 1 file, 3 rule files, no problems.\n")
    found = json.loads(check("reminders.toml", "--json", "--path", "/a.ts").stdout)
    assert found["rules"][-1] == {"path": "AGENTS.md", "globs": [], "always": True, "sent": True}
    assert found["applies"] == {"/a.ts": [".cursor/rules/ts.mdc", "AGENTS.md"]}


def test_problems(tmp_path):
    write(tmp_path, {"api/AGENTS.md": b"caf\xe9 au lait", "plain.toml": '[[reminder]]\ntext = "a"'})
    for arguments, cause in [
        (["reminders.toml"], "AGENTS.md: line 1"),
        (["--rules", "absent"], "absent does not exist"),
        (["plain.toml", "--path", "a.ts"], "--path needs rule files"),
    ]:
        result = check(*arguments)
        assert (result.exit_code, cause in result.output) == (1, True)
    assert check().exit_code == 2


def test_it_names_what_it_skips_and_where_a_tool_would_read_otherwise(tmp_path):
    files = {
        ".gitignore": ".claude/",
        ".claude/rules/mine.md": "x",
        ".cursor/rules/plain.md": "x",
        ".github/instructions/py.instructions.md": "---\napplyTo: '*.py, src/*.ts'\n---\nSee @docs/py.md",
        ".github/instructions/review.instructions.md": "---\nexcludeAgent: coding-agent\n---\nx",
        ".windsurfrules": "x",
        "AGENTS.override.md": "Mine",
        "docs/py.md": "x",
    }
    write(tmp_path, files)
    assert check("--rules", ".").stdout.splitlines()[2:] == [
        ".github/instructions/py.instructions.md (*.py, src/*.ts)",
        "docs/py.md (*.py, src/*.ts; imported by .github/instructions/py.instructions.md)",
        "AGENTS.override.md (always)",
        "Skipped .claude/rules/mine.md: git ignores it",
        "Skipped .cursor/rules/plain.md: Cursor reads only .mdc files there",
        "Skipped .github/instructions/review.instructions.md: its excludeAgent names the coding agent",
        "Skipped .windsurfrules: this kind of rule file isn't read",
        "Skipped AGENTS.md: AGENTS.override.md takes its place",
        "Note on .github/instructions/py.instructions.md: *.py is matched in every folder, but the docs of Copilot say "
        "the root only. Start a glob with **/ to mean every folder in both.",
        "5 rule files, no problems.",
    ]


def test_exclude_in_a_reminder_file(tmp_path):
    write(tmp_path, {"r.toml": '[[prebuilt]]\nuse = "rule_files"\nroot = "."\nexclude = ["/AGENTS.md"]'})
    assert json.loads(check("r.toml", "--json").stdout)["skipped"] == {"AGENTS.md": "it is excluded"}
