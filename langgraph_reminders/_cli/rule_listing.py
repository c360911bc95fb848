"""What `check` says about a project's rule files."""

from collections.abc import Sequence
from typing import Any

from langgraph_reminders import Reminder
from langgraph_reminders._cli.common import console, plain
from langgraph_reminders.prebuilt._rule_files import ProjectRules, is_sent


def described(reminders: Sequence[Reminder], paths: Sequence[str]) -> dict[str, Any]:
    """Return the rules of each `rule_files` reminder, and those that apply to each path. Empty if there is none."""
    books = [
        observer for declared in reminders for observer in declared.observers if isinstance(observer, ProjectRules)
    ]
    rules = [
        {"path": rule.path, "globs": rule.globs, "always": rule.always, "sent": is_sent(rule)}
        for project in books
        for rule in project.rules
    ]
    applying = {path: [rule for project in books for rule in _applying(project, path)] for path in paths}
    return {"rules": rules, "applies": applying} if books else {}


def _applying(project: ProjectRules, path: str) -> list[str]:
    inside = project.relative(path)
    return [
        rule.path for rule in project.rules if is_sent(rule) and (rule.applies_to(inside) if inside else rule.always)
    ]


def show(found: dict[str, Any]) -> None:
    for rule in found["rules"]:
        scope = "always" if rule["always"] else ", ".join(rule["globs"])
        unsent = "never sent: it has no text of its own" if scope else "never sent: it has no globs"
        console.print(plain(rule["path"], "bold"), plain(f"({scope if rule['sent'] else unsent})"), soft_wrap=True)
    for path, rules in found["applies"].items():
        console.print(plain(f"Rules for {path}:", "cyan"), plain(", ".join(rules) or "none"), soft_wrap=True)
