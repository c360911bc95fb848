import pytest

from langgraph_reminders import Effects
from langgraph_reminders.prebuilt import verify_before_finish
from langgraph_reminders.predicates import predicate, runs_command, state_changed, tool_output
from tests.prebuilt.stage import Stage, use

EDIT = use("edit_file", file_path="/a.py")
REWRITE = 'open(os.path.join(top, "a.py"), mode="w").write(text)'
UNCHECKED, FAILED = "haven't checked", "after your changes failed"


def shell(command, result="ok", failed=False):
    return use("execute", result, failed=failed, command=command)


def write(path, content=""):
    return use("write_file", file_path=path, content=content)


def verdict(chat, uses):
    chat.say()
    chat.steps(uses)
    said = "".join(chat.answer())
    return next((words for words in (UNCHECKED, FAILED) if words in said), None)


@pytest.mark.parametrize(
    ("uses", "told"),
    [
        ([shell("sed -i 's/1/2/' db/one.sql")], UNCHECKED),
        ([shell("git ls-files | xargs sed -i s/1/2/")], UNCHECKED),
        ([shell("apply_patch <<EOF\n*** Update File: a.py\nEOF")], UNCHECKED),
        ([EDIT, shell("ls"), shell("cd src && cat a.py | head; sudo git diff"), shell("pip install x")], UNCHECKED),
        ([shell("pytest && sed -i 1d a.py")], UNCHECKED),
        ([shell("sed -i 1d a.py && pytest > out.log")], None),
        ([EDIT, shell("bash run_tests.sh")], None),
        ([EDIT, shell("pytest", failed=True), shell("ls")], FAILED),
        ([EDIT, shell("pytest | tail", "1 failed, 2 passed")], FAILED),
        ([EDIT, shell("pytest | tail", "0 failed, 2 passed")], None),
        ([EDIT, shell("pytest"), shell("mypy", failed=True)], FAILED),
        ([shell("sed -i 1d a.py && pytest", failed=True)], FAILED),
        ([EDIT, shell("pytest", failed=True), EDIT], UNCHECKED),
        ([EDIT, shell("pytest", failed=True), shell("pytest")], None),
        ([shell("pytest", failed=True)], None),
        ([write("/progress.json"), write("/NOTES.md"), shell("echo x >> log.txt")], None),
        ([write("/package.json")], UNCHECKED),
        ([write("/requirements-dev.txt")], UNCHECKED),
        ([write("/try.py"), shell("pytest"), shell("rm try.py")], None),
        ([shell("rm a.py")], UNCHECKED),
        ([EDIT, shell("make -C tests clean"), shell("cargo run check"), use("execute", failed=True)], UNCHECKED),
        ([write("/try.py"), shell("sed -i 1d try.py && python try.py"), shell("rm try.py")], None),
        ([write("/try.py"), write("/keep.py"), shell("rm try.py")], UNCHECKED),
        ([EDIT, shell("pytest", failed=True), write("/try.py"), shell("rm try.py")], FAILED),
        ([EDIT, shell("mkdir trial"), shell("pytest"), shell("rm -r trial; unzip rows.zip; chmod +x $tool")], None),
        ([EDIT, shell("black --check .", "would reformat a.py\n[Command failed with exit code 1]", True)], FAILED),
        ([EDIT, shell("./release.sh"), shell("python a.py"), shell("npm install jest"), shell("test -f a")], UNCHECKED),
        ([EDIT, shell("pytest", failed=True), shell("node build.js")], FAILED),
        ([EDIT, use("bash", command="pnpm run test:unit")], None),
        ([EDIT, shell("python manage.py test shop")], None),
        ([EDIT, shell("npx tsc --noEmit")], None),
        ([EDIT, shell("yarn tsc | head", "a.ts(1,7): error TS2322: Type 'string' is not assignable")], FAILED),
        ([EDIT, shell("mypy . || true", "Found 2 errors in 1 file (checked 3 source files)")], FAILED),
        ([EDIT, shell("pytest 2>&1 | tail", "sh: 1: pytest: not found")], FAILED),
        ([EDIT, shell("pytest"), shell(f"python -c '{REWRITE}'")], UNCHECKED),
        ([shell("node -e \"fs.writeFileSync(name, '')\"")], UNCHECKED),
        ([write("/mend.py", REWRITE), shell("pytest"), shell("python mend.py")], UNCHECKED),
        ([write("/show.py", "print(1)"), shell("pytest"), shell("python show.py")], None),
        ([shell("python -c 'print(open(\"a.py\").read())'")], None),
        ([shell('python -c \'open("totals.csv", "w").write(rows)\'')], None),
        ([EDIT, shell("pytest"), shell("black . && find . -name '*.pyc' -delete && rm -r $scratch")], None),
    ],
)
def test_what_is_owed(uses, told):
    assert verdict(Stage(verify_before_finish), uses) == told


async def is_pytest(ctx):
    return "pytest" in ctx.tool_outcome.input.get("command", "")


@pytest.mark.parametrize(
    "verified",
    ["pytest", ["run_tests", "npm test", "pytest"], runs_command("pytest"), ["make", predicate(is_pytest)]],
    ids=["command", "list", "predicate", "async"],
)
@pytest.mark.parametrize(
    ("check", "told"),
    [(shell("python -m pytest"), None), (shell("python a.py"), UNCHECKED), (shell("pytest", failed=True), FAILED)],
)
def test_a_check_may_be_a_command_or_a_predicate(verified, check, told):
    assert verdict(Stage(lambda: verify_before_finish(verified=verified)), [EDIT, check]) == told


@pytest.mark.parametrize("changed", ["alembic upgrade", tool_output(input={"command": "upgrade"})])
@pytest.mark.parametrize(("command", "told"), [("alembic upgrade head", UNCHECKED), ("sed -i 1d a.py", None)])
def test_a_change_may_be_a_command_or_a_predicate(changed, command, told):
    assert verdict(Stage(lambda: verify_before_finish(changed)), [shell(command)]) == told


def test_a_predicate_keeps_its_observer():
    chat = Stage(lambda: verify_before_finish(tool_output("search") & state_changed("phase")))
    chat.say(phase=1)
    chat.run(use("bash"))
    chat.update(phase=2)
    chat.run(use("search"))
    assert chat.answer()


def test_a_function_describes_tools_of_ones_own():
    def effects(call):
        return Effects(edits=["a.py"]) if call.name == "search" else None

    assert verdict(Stage(lambda: verify_before_finish(effects=effects)), [use("search")]) == UNCHECKED


@pytest.mark.parametrize(
    ("answer", "is_question"),
    [
        ("I changed a.py.\n\nShould the limit be 5 or 10?", True),
        ("**Which database?** I need it to go on.", True),
        ("Which one do you want?\n\n1. Postgres\n2. SQLite", True),
        ("要用哪个数据库\N{FULLWIDTH QUESTION MARK}", True),
        ("Why did it fail? A typo.\n\nIt is fixed now.", False),
        ("It now calls `/a?b=1`.", False),
        ("Done. Is there anything else?", False),
        ("I started on a.py. Could you give me the table's name?", True),
        ("The limit is now 5. Shall I commit?", False),
        ("Should I open a pull request?", False),
        ("It is done.\n\nDo you want me to commit it, or to add a test?", False),
        ("All set. What would you like to do next?", False),
        ("Ya está. ¿Quieres que haga el commit?", False),
    ],
)
def test_only_a_question_that_waits_for_the_user_is_an_excuse(answer, is_question):
    chat = Stage(verify_before_finish)
    chat.say()
    chat.run(EDIT)
    assert bool(chat.answer(answer)) is not is_question


@pytest.mark.parametrize(("later", "is_sent_back"), [([], False), ([shell("ls")], False), ([EDIT], True)])
def test_a_later_turn_owes_only_for_its_own_changes(whole_stage, later, is_sent_back):
    chat = whole_stage(verify_before_finish)
    chat.say()
    chat.run(EDIT)
    assert not chat.answer("Which port should it use?")
    chat.say("Never mind. Leave it there.")
    chat.steps(later)
    assert bool(chat.answer()) is is_sent_back


def test_its_words_give_way_to_the_user():
    chat = Stage(verify_before_finish)
    chat.say("Rename it, and run nothing.")
    chat.run(EDIT)
    assert "Unless the user has told you not to" in chat.answer()[0]


def test_a_failure_in_a_later_turn_is_not_laid_on_a_change_that_passed():
    chat = Stage(verify_before_finish)
    assert verdict(chat, [EDIT, shell("pytest")]) is None
    assert verdict(chat, [shell("pytest", failed=True)]) is None
