"""Measure the hints for requests in six languages against an English catalogue, with the default threshold."""

import tomllib
from pathlib import Path

from run import Classifier, LocalModel, table

from langgraph_reminders.matching import BM25Classifier, HybridClassifier, Skill
from langgraph_reminders.prebuilt import skills_reminder
from langgraph_reminders.testing import fired

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def cell(classifier: Classifier, columns: list[int]) -> str:
    """Count the requests whose skill is hinted, and the ordinary messages that get any hint."""
    hints = skills_reminder(classifier)
    right = [
        f"- {skill['name']} (" in "".join(fired(hints, skill["requests"][column]))
        for skill in DATA["skill"]
        for column in columns
    ]
    wrong = [bool(fired(hints, messages[column])) for messages in DATA["ordinary"] for column in columns]
    return f"{sum(right)} of {len(right)} / {sum(wrong)} of {len(wrong)}"


def main() -> None:
    skills = [Skill.of(entry) for entry in DATA["skill"]]
    classifiers = [BM25Classifier(skills), HybridClassifier(skills, LocalModel(MODEL))]
    groups = {language: [column] for column, language in enumerate(DATA["languages"])}
    groups["All but English"] = list(range(1, len(DATA["languages"])))
    rows = ([label, *(cell(classifier, columns) for classifier in classifiers)] for label, columns in groups.items())
    table("Skills hinted / hints on ordinary messages", ["Language", "BM25", "Hybrid"], rows)


if __name__ == "__main__":
    main()
