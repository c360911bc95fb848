import pytest
from langchain_core.messages import AIMessage

from langgraph_reminders import parse_reminders, reminder
from langgraph_reminders.predicates import runs_command
from langgraph_reminders.testing import call, fired, tool_exchange
from tests.prebuilt.stage import Stage, use
from tests.support import Chat


@pytest.mark.parametrize(
    ("command", "script", "runs"),
    [
        ("git push", "cd web && git -C . push origin x", True),
        ("git push", "sudo -E env A=1 /usr/bin/git --no-pager 'push'", True),
        ("git push", 'bash -c "cd $DIR; git push"', True),
        ("git push", "echo $(git push) | cat", True),
        ("git push", "echo 'git push' | sh", True),
        ("git push", "cat <<EOF > a; git push\nx\nEOF", True),
        ("git push", "git commit -m 'git push later'", False),
        ("git push", "git commit -m push", False),
        ("git push", "git --no-pager stash push", False),
        ("git push", "grep -r 'git push' . # git push", False),
        ("git push", "cat > notes.md <<'EOF'\ngit push\nEOF", False),
        ("git push --force", "git push origin x --force", True),
        ("git push --force", "git push --force-with-lease", False),
        ("rm -rf", "ls | xargs rm -f -r", True),
        ("rm -rf", "rm -f a", False),
        ("rm .env", "rm a .env", True),
        ("sudo", "sudo ls", True),
        ("pytest", "uv run --with x python3.12 -m pytest -q", True),
        ("pytest", "pip install pytest; command -v pytest", False),
        ("kubectl delete", "kubectl -n prod delete pod a", True),
        ("kubectl delete", "kubectl get delete", False),
        (["npm test", "make check"], "make -j 4 check", True),
        ("git push", "true && " * 500 + "git push", True),
        ("git push", "git push" + " && true" * 500, True),
        ("git push", "(" * 5000 + "git push" + ")" * 5000, True),
        ("git push", "sudo " * 500 + "git push", True),
        ("git push", "git push #" + "x" * 300_000, True),
        ("git push", "ls #" + "x" * 300_000, False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_a_script_runs(command, script, runs):
    told = reminder("Seen.", target="tool-output", when=runs_command(command))
    assert fired(told, ["Go.", tool_exchange("terminal", command=script)]) == ["Seen."] * runs


def test_a_call_is_held_by_a_rule_in_toml():
    rules = parse_reminders("""
        [[reminder]]
        text = "Ask before you push."
        target = "tool-call"
        when = 'runs_command("git push", tool="bash")'
    """)
    chat = Chat(
        rules, [call("bash", command="echo git push"), call("bash", command="cd a && git push"), AIMessage("May I?")]
    )
    chat.say()
    assert ["Ask before you push." in str(request) for request in chat.model.requests] == [False, False, True]


def test_a_call_that_was_denied_or_went_to_another_tool_ran_nothing():
    chat = Stage(lambda: reminder("Seen.", target="tool-output", when=runs_command("ls", tool="bash")))
    chat.say()
    uses = [use("bash", command="ls", denied=""), use("search", command="ls"), use("bash", command="ls", failed=True)]
    assert list(chat.steps(uses)) == [3]


@pytest.mark.parametrize("command", ["", " ", [], "cd a && git push", "echo 'a", 7])
def test_a_pattern_is_one_command(command):
    with pytest.raises((TypeError, ValueError), match="command must be one command"):
        runs_command(command)
