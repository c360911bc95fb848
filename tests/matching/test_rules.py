import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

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
        (".github/copilot-instructions.md", None, [], True),
        (".cursorrules", None, [], True),
        ("CLAUDE.local.md", None, [], True),
        ("GEMINI.md", None, [], True),
        ("my-app/AGENTS.override.md", None, ["my-app/**"], False),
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
        pytest.param("x" * 20_000_001, "20,000,000 bytes", id="huge"),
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


NAMES = st.text(st.sampled_from("aB-!|,. *?[]{}()\\#@~+^$'\"é漢\n"), min_size=1, max_size=8).filter(
    lambda name: name not in (".", "..")
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(NAMES, NAMES)
@example("my-app", "my")
@example("a!b", "a|b")
@example("a, b", "a,b")
@example("*", "**")
def test_a_folder_is_a_path_and_never_a_pattern(name, other):
    files = {f"{name}/AGENTS.md": "All", f"{name}/.cursor/rules/a.mdc": cursor("*.ts")}
    with TemporaryDirectory() as root:
        rules = load_rules(write(Path(root), files))
    assert [rule.applies_to(f"{name}/src/a.ts") for rule in rules] == [True, True]
    assert [rule.applies_to(f"{other}/a.ts") for rule in rules] == [name == other] * 2


def test_a_gitignore_line_with_many_stars(tmp_path):
    ignores = {".gitignore": "*a" * 30 + "[bc]\n" + "**/a/" * 12 + "[bc]"}
    kept, ignored = ["a/" * 60 + "AGENTS.md", "a" * 200 + "/AGENTS.md"], ["a" * 200 + "b/AGENTS.md"]
    assert sorted(paths(write(tmp_path, dict.fromkeys(kept + ignored, "x") | ignores))) == kept


def test_personal_files_are_read_though_git_ignores_them(tmp_path):
    names = ["AGENTS.md", "AGENTS.override.md", "CLAUDE.local.md", "api/AGENTS.md", "out/CLAUDE.local.md"]
    files = dict.fromkeys(names, "x") | {".gitignore": "*.local.md\n*.override.md\nout", "api/AGENTS.override.md": ""}
    assert paths(write(tmp_path, files)) == [*names[1:4], "api/AGENTS.override.md"]


@pytest.mark.parametrize(
    ("agents", "count"),
    [('"code-review"', 1), ('"coding-agent"', 0), ("cloud-agent", 0), ('["code-review", "Coding-Agent"]', 0)],
)
def test_exclude_agent(tmp_path, agents, count):
    write(tmp_path, {".github/instructions/a.instructions.md": f"---\napplyTo: '**'\nexcludeAgent: {agents}\n---\nx"})
    assert len(load_rules(tmp_path)) == count


def test_exclude(tmp_path):
    write(tmp_path, {"AGENTS.md": "@a.md", "a.md": "x", "my-app/AGENTS.md": "x", "x/examples/y/CLAUDE.md": "x"})
    assert [rule.path for rule in load_rules(tmp_path, exclude="examples/")] == [
        "AGENTS.md",
        "a.md",
        "my-app/AGENTS.md",
    ]
    assert [rule.path for rule in load_rules(tmp_path, exclude=["x/**", "/a.md", "my-app"])] == ["AGENTS.md"]


def test_an_import_is_a_rule_for_the_same_files(tmp_path, caplog):
    files = {
        "api/CLAUDE.md": "See @README, (@../docs/__git__.md) and **@AGENTS.md**.\n\n`@no.md`\n\n```\n@no.md\n```",
        "api/AGENTS.md": "Ask @alice or me@no.md about @types/node and @src.",
        "api/README": "@no.md",
        "api/no.md": "No",
        "api/src/a.py": "",
        "docs/__git__.md": "---\ntitle: Git\n---\nRebase. @./more.md",
        "docs/more.md": "@__git__.md @../api/CLAUDE.md",
        ".cursor/rules/a.mdc": cursor("*.ts", "Copy @docs/service.ts"),
        "docs/service.ts": "class Service {}",
    }
    rules = load_rules(write(tmp_path, files))
    assert [(rule.path, rule.globs, rule.text) for rule in rules if rule.imported_by] == [
        ("docs/service.ts", ["*.ts"], "class Service {}"),
        ("api/README", ["api/**"], "@no.md"),
        ("docs/__git__.md", ["api/**"], "Rebase. @./more.md"),
        ("docs/more.md", ["api/**"], "@__git__.md @../api/CLAUDE.md"),
    ]
    assert not caplog.messages


@pytest.mark.parametrize(
    ("mention", "loaded", "cause"),
    [
        ("@absent.md", 0, "no such file"),
        ("@../secret.md", 0, "outside the project"),
        ("@{outside}/secret.md", 0, "outside the project"),
        ("@~/mine.md", 0, "outside the project"),
        ("@link.md", 0, "links out of the project"),
        ("@.env", 0, "git ignores it"),
        ("@0.md", 4, "more than 4 imports deep"),
        ("@a.md @b.md @c.md", 2, "200,000 characters"),
    ],
)
def test_an_import_that_is_refused_is_named(tmp_path, caplog, mention, loaded, cause):
    files = {"CLAUDE.md": mention.format(outside=tmp_path), ".env": "KEY", ".gitignore": ".env", "../secret.md": "x"}
    files |= {f"{n}.md": f"@{n + 1}.md" for n in range(5)} | {f"{name}.md": "x" * 70_000 for name in "abc"}
    root = write(tmp_path / "repo", files)
    (root / "link.md").symlink_to("../secret.md")
    assert len(load_rules(root)) == 1 + loaded
    [warning] = caplog.messages
    assert cause in warning
