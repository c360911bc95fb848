import pytest
from deepagents import create_deep_agent
from deepagents.backends import LocalShellBackend
from langgraph.types import Command

from langgraph_reminders import Reminders, parse_reminders, reminder
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.predicates import changes_path
from langgraph_reminders.testing import ScriptedModel, call, fired, tool_exchange
from tests.agents import Agent


def short(value):
    return str(value)[:40]


def shell(script):
    return call("execute", command=script)


def holds(when, asked):
    rule = reminder("No.", target="tool-call", when=when, enforce="deny")
    return bool(fired(Reminders(rule, strict=True), ["Go.", shell(asked) if isinstance(asked, str) else asked]))


@pytest.mark.parametrize("lib", ["lib/", "lib", "lib/**", "./lib", "/lib/**"])
def test_the_ways_to_name_a_folder(lib):
    scripts = ["echo x > lib/a/b.py", "cp a.py lib", "echo x > vendor/lib/b.py", "echo x > library.py"]
    assert [holds(changes_path(outside=lib), script) for script in scripts] == [False, False, True, True]


@pytest.mark.parametrize(
    "asked",
    [
        call("write_file", file_path="/setup.py"),
        call("edit_file", file_path="/lib/../setup.py"),
        call("delete", file_path="/var/lib/a"),
        call("Write", file_path="setup.py"),
        call("write_file", path="setup.py"),
        call("move_file", source="setup.py", destination="lib/setup.py"),
        call("str_replace_based_edit_tool", command="create", path="setup.py"),
        call("apply_patch", input="*** Update File: lib/a.py\n*** Move to: a.py\n"),
        "cd lib && echo x > ../a",
        "cd lib; cd ..; touch a",
        "echo x > ../lib/a",
        "mv lib/a.py .",
        "touch {lib,docs}/a",
        "make &> build.log",
        "make >& build.log",
        "echo x >> ~/.profile",
        'echo x > "$OUT"',
        "echo x > lib/$name",
        'cd "$DIR" && touch lib/a',
        "git ls-files | xargs sed -i s/a/b/",
        "find . -name '*.py' -delete",
        "find lib -exec sh -c 'echo > {}.bak' \\;",
        "git apply fix.diff",
        "git reset --hard",
        "git -C docs checkout -- a.md",
        "curl -sSo a.zip example.org",
        "tar xzf a.tgz",
        "cd lib && serve &\ntouch a",
        "awk '{ print $1 > \"a\" }' lib/a",
        "dd if=lib/a of=b",
        "ln -s lib/a b",
        "mkdir docs",
        "chmod -x run.sh",
        "ruff format",
        "python -c \"open('a', 'w').close()\"",
        "node <<'EOF'\nrequire('fs').writeFileSync(name, '')\nEOF",
        "echo 'unclosed",
    ],
    ids=short,
)
def test_a_change_outside(asked):
    assert holds(changes_path(outside="lib/"), asked)


@pytest.mark.parametrize(
    "asked",
    [
        call("write_file", file_path="/lib/a.py"),
        call("edit_file", file_path="docs/../lib/a.py"),
        call("read_file", file_path="/setup.py"),
        call("str_replace_based_edit_tool", command="view", path="setup.py"),
        "cd lib && sed -i 1d a.py && cd ../docs && cat a > ../lib/b",
        "pytest -q > /dev/null 2>&1; echo no >&2; echo x | tee /dev/stderr; exec 3>&-",
        "cp setup.py $other lib/",
        "mkdir -p lib/{a,b} && chmod +x lib/a/run",
        "find lib -name '*.py' -exec sed -i s/a/b/ {} +",
        "git checkout -b fix/a.b && git rm --cached a && git commit -am 'a > b'",
        "ruff format --check; curl -o - example.org",
        "python -c \"print(open('setup.py').read(), 'w')\"",
        "ls | sort | head\ncat setup.py 2>&1",
    ],
    ids=short,
)
def test_no_change_outside(asked):
    assert not holds(changes_path(outside="lib/"), asked)


@pytest.mark.parametrize(
    ("glob", "asked", "changes"),
    [
        ("*.lock", "echo x >> web/yarn.lock", True),
        ("*.lock", "cat uv.lock > copy.txt", False),
        ("*.lock", "rm -r build", False),
        ("uv.lock", "rm *.lock", True),
        ("uv.lock", "rm *.log", False),
        ("uv.lock", "find . -name '*.lock' -delete", True),
        ("uv.lock", "find . -name '*.pyc' -delete", False),
        ("uv.lock", "git checkout .", True),
        ("uv.lock", "black .", False),
        (".env", "rm *", False),
        (".env", 'echo x > "$HOME/app/.env"', True),
        (".env", "echo x > $name", False),
        (".env", "python -c \"open('.env', 'a').write('A=1')\"", True),
        (".env", "echo x > .env; echo 'unclosed", True),
        ("db/versions/**", "rm -r db", True),
        ("db/versions/**", "mv db/versions old", True),
        ("db/versions/**", "cd db && touch versions/$n.sql", True),
        ("db/versions/**", "touch db/seed.sql", False),
        ("db/versions/**", call("edit_file", file_path="/srv/shop/db/versions/1.sql"), True),
        ("/etc/**", "echo x | sudo tee /etc/hosts", True),
        ("~/.ssh/**", "echo x >> ~/.ssh/config", True),
        ("**", "ls > /dev/null", False),
    ],
    ids=short,
)
def test_a_change_to_a_matching_file(glob, asked, changes):
    assert holds(changes_path(glob), asked) is changes


def test_both_kinds_in_toml_after_the_call_has_run():
    rules = parse_reminders("""
        [[reminder]]
        text = "Seen."
        target = "tool-output"
        when = 'changes_path("*.lock", outside=["lib/", "*.md"])'
    """)
    paths = ["lib/a.lock", "setup.py", "lib/a.py", "docs/a.md"]
    seen = [bool(fired(rules, ["Go.", tool_exchange("write_file", file_path=path)])) for path in paths]
    assert seen == [True, True, False, False]


@pytest.mark.parametrize(
    ("globs", "outside"), [([], None), ([""], None), ([7], None), ([], []), (["*a*b*c*d"], None), (["**/" * 5], None)]
)
def test_a_mistake_is_named(globs, outside):
    with pytest.raises((TypeError, ValueError), match=r"changes_path\(\): "):
        changes_path(*globs, outside=outside)


@pytest.mark.parametrize("is_virtual", [True, False])
def test_a_deep_agent_with_a_real_shell_stays_inside(tmp_path, is_virtual):
    project = tmp_path.resolve() / "shop"
    (project / "lib").mkdir(parents=True)
    (tmp_path / "lib").mkdir()
    top = "" if is_virtual else project
    script = [
        call("write_file", file_path=f"{top}/lib/by_tool", content="x"),
        call("write_file", file_path=f"{top}/by_tool", content="x"),
        shell(f"echo x > {project}/lib/absolute"),
        shell(f"echo x > {tmp_path}/lib/absolute"),
        shell("echo x > ../shop/lib/around"),
        shell("cd lib && echo x > ../../lib/above"),
        "Done.",
    ]
    rule = reminder("Stay in lib/.", target="tool-call", when=changes_path(outside="lib/"), enforce="deny")
    agent = create_deep_agent(
        ScriptedModel(script),
        backend=LocalShellBackend(project, virtual_mode=is_virtual),
        middleware=[ReminderMiddleware(Reminders(rule, strict=True))],
    )
    agent.invoke({"messages": "Go."})
    written = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()}
    assert written == {"shop/lib/by_tool", "shop/lib/absolute", "shop/lib/around"}


def confined(project, script, *, is_async, **arguments):
    """Return a deep agent with a real shell, which may write only in `lib/`."""
    (project / "lib").mkdir()
    rule = reminder("Stay in lib/.", target="tool-call", when=changes_path(outside="lib/"), enforce="deny")
    graph = {"backend": LocalShellBackend(project), **arguments}
    return Agent(rule, script, factory=create_deep_agent, tools=[], graph=graph, is_async=is_async, strict=True)


@pytest.mark.parametrize("is_async", [False, True])
def test_the_root_is_known_in_the_built_in_subagent(tmp_path, is_async):
    project = tmp_path.resolve()
    writes = [shell(f"touch {project}/{path}") for path in ("lib/inside", "outside")]
    task = call("task", description="Write both.", subagent_type="general-purpose")
    confined(project, [task, *writes, "Written.", "Done."], is_async=is_async).say()
    assert [path.name for path in project.rglob("*side")] == ["inside"]


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(("path", "written"), [("lib/inside", ["inside"]), ("outside", [])])
def test_the_root_is_known_when_an_approvers_edit_is_checked(tmp_path, is_async, path, written):
    project = tmp_path.resolve()
    agent = confined(project, [shell("touch lib/a"), "Done."], is_async=is_async, interrupt_on={"execute": True})
    agent.say()
    edited = {"name": "execute", "args": {"command": f"touch {project}/{path}"}}
    agent.run(Command(resume={"decisions": [{"type": "edit", "edited_action": edited}]}))
    assert [path.name for path in project.rglob("*side")] == written
