import os

import pytest

from langgraph_reminders.matching import load_rules
from tests.projects import cursor, write


def paths(root):
    return [rule.path for rule in load_rules(root)]


def only(root, text, path=".cursor/rules/a.mdc"):
    [rule] = load_rules(write(root, {path: text}))
    return rule


@pytest.mark.parametrize(
    "written",
    [
        "*.ts, src/*.{js,jsx},!dist/**",
        "*.ts, src/*.{js,jsx}, !dist/**, # why, and it's so",
        "'*.ts, src/*.{js,jsx}, !dist/**'",
        '"*.ts", "src/*.{js,jsx}", "!dist/**"',
        '["*.ts", "src/*.{js,jsx}", "!dist/**"]  # three',
        "[*.ts, src/*.{js,jsx}, !dist/**]",
        "\"['*.ts', 'src/*.{js,jsx}', '!dist/**']\"",
        '[\n  "*.ts",\n  "src/*.{js,jsx}", # both\n"!dist/**",\n]',
        "\n  - *.ts\n\n  # scripts\n  - 'src/*.{js,jsx}'\n  - !dist/**",
        '\n- "*.ts"\n- src/*.{js,jsx}\n- "!dist/**"',
        ">-\n  *.ts, src/*.{js,jsx},\n  !dist/**",
    ],
)
def test_every_way_to_write_a_list(tmp_path, written):
    rule = only(
        tmp_path, f"---\ndescription: Use when: it's \"odd\nglobs: {written}\nalwaysApply: false\n---\n\nBody\n"
    )
    assert (rule.globs, rule.always, rule.text) == (["*.ts", "src/*.{js,jsx}", "!dist/**"], False, "Body")


@pytest.mark.parametrize(
    ("path", "fields", "globs", "always"),
    [
        (".cursor/rules/a.mdc", "alwaysApply: True # yes\nglobs:", [], True),
        (".cursor/rules/deep/A.MDC", 'Globs:*.py\nalwaysApply: "true"', ["*.py"], True),
        (".cursor/rules/a.mdc", "description: On request\nglobs: null", [], False),
        (".cursor/rules/a.mdc", "  globs: []\n  alwaysApply: true", [], True),
        (".cursor/rules/a.mdc", None, [], False),
        (".github/instructions/a.instructions.md", "applyTo: '**'", ["**"], True),
        (".github/instructions/a.instructions.md", "applyTo: '**, !*.md'", ["**", "!*.md"], False),
        (".github/instructions/a.instructions.md", None, [], False),
        (".claude/rules/a.md", "paths: {a,b}", ["{a,b}"], False),
        (".claude/rules/a.md", "paths: ''", [], True),
        (".claude/rules/a.md", None, [], True),
        (".claude/CLAUDE.md", None, [], True),
        ("agents.md", None, [], True),
        ("api/AGENTS.md", None, ["api/**"], False),
        ("web/.cursor/rules/a.mdc", "alwaysApply: true", ["web/**"], False),
    ],
)
def test_each_kind_of_file(tmp_path, path, fields, globs, always):
    rule = only(tmp_path, "Body" if fields is None else f"---\n{fields}\n---\nBody", path)
    assert (rule.path, rule.globs, rule.always, rule.text) == (path, globs, always, "Body")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    rule = only(tmp_path, cursor("*.ts", "É\nb").replace("\n", "\r\n").encode(encoding))
    assert (rule.globs, rule.text) == (["*.ts"], "É\nb")


@pytest.mark.parametrize(
    ("globs", "matching", "others"),
    [
        ("*.ts", "a.ts x/.y/a.ts", "a.tsx a.ts/b"),
        ("src/*.ts", "src/a.ts", "src/x/a.ts x/src/a.ts"),
        ("./a.ts, /b.ts", "a.ts b.ts", "x/a.ts x/b.ts"),
        ("docs/, src/api", "docs/a x/docs/b/c src/api/a/b", "docs src/apis/a"),
        ("src/**.go, **.rs", "src/a.go src/x/a.go x/a.rs", "a.go"),
        ("*.{ts, tsx}, !*.test.*, !dist", "a.ts x/a.tsx", "x/a.test.ts dist/a.ts"),
        ("!*.md", "a.py", "x/a.md"),
        ("app/[id]/(x)/*.[ch]", "app/i/(x)/a.c", "app/x/(x)/a.c"),
        ("app/[id]/*.ts", "app/[id]/a.ts", "app/id/a.ts"),
        (r"src\**\*.cs", "src/x/a.cs", "a.cs"),
        ("", "", "a"),
    ],
)
def test_what_a_glob_matches(tmp_path, globs, matching, others):
    rule = only(tmp_path, cursor(globs))
    assert list(filter(rule.applies_to, f"{matching} {others}".split())) == matching.split()


def test_a_rule_in_a_subfolder_stays_there(tmp_path):
    write(tmp_path, {"web/.cursor/rules/a.mdc": cursor("src/*.ts, web/lib/*, *.css"), "x/[a]{b,c}/CLAUDE.md": "Odd"})
    files = ["web/src/a.ts", "web/lib/a", "web/x/a.css", "src/a.ts", "a.css", "webs/a.css", "x/[a]{b,c}/d/e", "x/ab/d"]
    assert [list(filter(rule.applies_to, files)) for rule in load_rules(tmp_path)] == [files[:3], files[6:7]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"caf\xe9 au lait", "UTF-8"),
        ("x" * 80_001, "80,000 bytes"),
        ("---\nglobs: *.ts\nBody", "no closing '---'"),
        (cursor("[*.ts"), "no closing ']'"),
        (cursor("*.{ts, *.py"), "no closing '}'"),
        (cursor("{a,b}" * 60), "more than 500 patterns"),
        (cursor("{1..999999999}"), "more than 500 patterns"),
        (cursor("{1..400}," * 900), "more than 500 patterns"),
        (cursor("**/a/" * 30), "more than 4 times"),
        (cursor("a" * 10_001), "10,000 characters"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_named_and_the_others_load(tmp_path, caplog, text, cause):
    assert paths(write(tmp_path, {".cursor/rules/bad.mdc": text, "AGENTS.md": "Good"})) == ["AGENTS.md"]
    [warning] = caplog.messages
    assert "bad.mdc" in warning
    assert cause in warning


def test_dependencies_and_what_git_ignores_are_skipped(tmp_path):
    kept = [".claude/rules/a.md", "a/b/keep/AGENTS.md", "a/out/AGENTS.md", "gen/AGENTS.md", "tmp/AGENTS.md"]
    skipped = ["node_modules/x", "py", "out", "a/b/c/d/out", "a/b/c/tmp", "a/b/other", "gen/x", "mine", ".claude/x"]
    ignores = {
        ".gitignore": "!\n[z-a]\nout/\r\n.claude/*\n!.claude/rules/\ngen/**\n!gen/AGENTS.md\n!out/AGENTS.md\n",
        "a/.gitignore": "tmp\n!/out/\n/b/*\n!/b/keep\n!/b/c\n",
        ".git/info/exclude": "mine",
    }
    files = [*kept, *(f"{folder}/AGENTS.md" for folder in skipped), "py/pyvenv.cfg", "docs/agents.md"]
    assert sorted(paths(write(tmp_path, dict.fromkeys(files, "x") | ignores))) == kept


def test_links_are_followed_only_inside_the_root(tmp_path, caplog):
    write(tmp_path, {"outside/AGENTS.md": "Secret", "repo/shared/a.md": "Shared", "repo/.claude/rules/b.md": "Own"})
    root = tmp_path / "repo"
    links = {
        "AGENTS.md": "../outside/AGENTS.md",
        "CLAUDE.md": "shared/a.md",
        "vendor": "../outside",
        ".claude/rules/out": "../../../outside",
        ".claude/rules/in": "../../shared",
        ".claude/rules/up": "../..",
        ".claude/rules/self.md": "self.md",
        "shared/back": "../.claude/rules",
    }
    for link, target in links.items():
        (root / link).symlink_to(target)
    os.mkfifo(root / "shared/AGENTS.md")
    assert {rule.text for rule in load_rules(root)} == {"Shared", "Own"}
    assert {"CLAUDE.md", ".claude/rules/in/a.md"} < set(paths(root))
    assert f"{root / 'AGENTS.md'}: it links out of the project" in caplog.text
    assert f"{root / '.claude/rules/out'}: it links out of the project" in caplog.text


def test_a_root_that_is_no_folder(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent does not exist"):
        load_rules(tmp_path / "absent")
    with pytest.raises(NotADirectoryError, match="is a file"):
        load_rules(write(tmp_path, {"AGENTS.md": "x"}) / "AGENTS.md")
    with pytest.raises(ValueError, match="root must be a folder"):
        load_rules("")
