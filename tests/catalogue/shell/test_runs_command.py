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
        ("git push", "ps | sort | tail -1 # the last\n\ngit push origin 2>&1", True),
        ("git push", "ls\n\\git push", True),
        ("git push", "echo `date` `git push`", True),
        ("git push", "cat <<EOF\nIt says `git push`.\nEOF", True),
        ("git push", "ps | sort | tail\ngit log --grep push 2>&1", False),
        ("git push --force", "git push -uf origin x; echo 'unclosed", True),
        ("git push --force", "git -c a=b push origin +HEAD:main", True),
        ("git push -f", "git push --mirror", True),
        ("git push -f", "git push -o -f origin main", False),
        ("git push origin main", "git push origin +main", True),
        ("git push --delete", "git push origin :old", True),
        ("git push --no-verify", "git push -n", False),
        ("git commit --no-verify", "git commit -anm wip", True),
        ("git commit --no-verify", "git commit -m -n -uno", False),
        ("git branch -D", "git branch -fd old", True),
        ("git branch -D", "git branch -d old", False),
        ("git branch --delete", "git branch -D old", True),
        ("git clean -fd", "git clean -xd --force", True),
        ("rm --recursive", "rm -vR a", True),
        ("rm -rf build", "rm -fR ./build/", True),
        ("sudo rm -rf", "sudo -u me rm --force -r a", True),
        ("cp -r", "cp -a a b", True),
        ("mv --force", "mv -vf a b", True),
        ("chmod -R 777", "chmod 777 --recursive a", True),
        ("docker rm -f", "docker --context a container rm --force web", True),
        ("docker run --privileged", "docker run --cpus 2 --privileged web", True),
        ("docker run -v /:/host", "docker run --volume=/:/host -v a:/a web", True),
        ("docker compose down -v", "docker-compose -f a.yml down --volumes", True),
        ("docker system prune --all", "docker system prune -af", True),
        ("kubectl delete -n prod", "kubectl --namespace=prod delete pod a", True),
        ("kubectl delete -n prod", "kubectl delete pod a -n test", False),
        ("kubectl delete --all-namespaces", "kubectl delete pods -A", True),
        ("helm uninstall", "helm -n prod uninstall web", True),
        ("find -delete", "find . -depth -ls -type d", False),
        ("find -delete", "find . -name a -delete", True),
        ("git push", "find . -execdir ls {} + -ok git push ';'", True),
        ("git push", "nice --adjustment 5 env --unset A flock -w 3 lock git push", True),
        ("git push", "ls | xargs -P 2 --delimiter , -i git push {}", True),
        ("pytest", "python -X dev -m coverage run --source a -m pytest", True),
        ("git push -f", "time { git push --force; }", True),
        ("python manage.py migrate --fake", "python3 -u manage.py migrate shop --fake", True),
        ("python manage.py migrate --fake", "python manage.py migrate", False),
        ("pytest", "python tool.py -m pytest", False),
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
