"""What `check` says about a project's rule files."""

from collections.abc import Sequence
from typing import Any

from langgraph_reminders import Reminder
from langgraph_reminders._tools.cli.common import console, plain
from langgraph_reminders.matching import Rule
from langgraph_reminders.prebuilt._rule_book import RuleBook, is_sent
from langgraph_reminders.prebuilt._rule_files import ProjectRules


def described(reminders: Sequence[Reminder], paths: Sequence[str]) -> dict[str, Any]:
    """Return the rules of each `rule_files` reminder, and those that apply to each path. Empty if there is none."""
    found = [
        (one.label, seer.shelf.first) for one in reminders for seer in one.observers if isinstance(seer, ProjectRules)
    ]
    books = [book for _, book in found if book]
    unread = {name: "its root is known only in a run; give --rules a checkout" for name, book in found if not book}
    listing = {
        "rules": [_described(rule) for book in books for rule in book.survey.rules],
        "skipped": {path: why for book in books for path, why in book.survey.skipped.items()} | unread,
        "notes": {path: note for book in books for path, note in book.survey.notes.items()},
        "applies": {path: [rule for book in books for rule in _applying(book, path)] for path in paths},
    }
    return listing if found else {}


def _described(rule: Rule) -> dict[str, Any]:
    origin = {"imported_by": rule.imported_by} if rule.imported_by else {}
    return {"path": rule.path, "globs": rule.globs, "always": rule.always, "sent": is_sent(rule), **origin}


def _applying(book: RuleBook, path: str) -> list[str]:
    ids = {*book.always, *book.matching([path])}
    return list(dict.fromkeys(rule.path for id, rule in book.rules.items() if id in ids))


def show(found: dict[str, Any]) -> None:
    for rule in found["rules"]:
        scope = "always" if rule["always"] else ", ".join(rule["globs"])
        unsent = "never sent: it has no text of its own" if scope else "never sent: it has no globs"
        details = (scope if rule["sent"] else unsent) + (
            f"; imported by {by}" if (by := rule.get("imported_by")) else ""
        )
        console.print(plain(rule["path"], "bold"), plain(f"({details})"), soft_wrap=True)
    for kind, key in (("Skipped", "skipped"), ("Note on", "notes")):
        for path, words in found[key].items():
            console.print(plain(f"{kind} {path}:", "yellow"), plain(words), soft_wrap=True)
    for path, rules in found["applies"].items():
        console.print(plain(f"Rules for {path}:", "cyan"), plain(", ".join(rules) or "none"), soft_wrap=True)
