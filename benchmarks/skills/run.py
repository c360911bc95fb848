"""Measure skill matching, and print the tables of the README beside this file.

The data folder holds `catalog.json`, a list of `{"name", "description"}`, and `queries.jsonl`, with one
`{"query", "skill"}` a line. With `catalogs/*.json`, `ordinary.jsonl` (`{"text"}`) and `wanted.jsonl`
(`{"catalog", "text", "skill"}`) there too, it also measures how often a hint is wanted and how often it is not.
"""

import argparse
import json
import random
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import product
from pathlib import Path
from statistics import mean

import bm25s
import pastes
import Stemmer
from langchain_core.embeddings import Embeddings
from rank_bm25 import BM25Okapi

from langgraph_reminders.matching import BM25Classifier, HybridClassifier, Match, Skill

Query = tuple[str, str]
Classifier = BM25Classifier[Skill] | HybridClassifier[Skill]
Build = Callable[..., Classifier]

THRESHOLDS = ("auto", 0, 0.3, 0.4)


class LocalModel(Embeddings):
    """A model of `sentence-transformers`, which embeds each text only once."""

    def __init__(self, name: str) -> None:
        from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(name)
        self._vectors: dict[str, list[float]] = {}

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        if new := [text for text in texts if text not in self._vectors]:
            self._vectors.update(zip(new, self._model.encode(new).tolist(), strict=True))
        return [self._vectors[text] for text in texts]


def read_skills(path: Path) -> list[Skill]:
    return [Skill.of(entry) for entry in json.loads(path.read_bytes())]


def read_lines(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def table(title: str, header: list[str], rows: Iterable[list[object]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        cells = (f"{cell:.3f}".removeprefix("0") if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def found(matches: list[Match[Skill]], name: str) -> bool:
    return any(match.item.name == name for match in matches)


def recall(classifier: Classifier, queries: list[Query], threshold: float | str = 0) -> list[float]:
    """Return recall@1 and recall@5."""
    results = [(classifier.match(text, threshold=threshold), name) for text, name in queries]
    return [mean(float(found(matches[:top], name)) for matches, name in results) for top in (1, 5)]


def report_recall(build: Build, skills: list[Skill], queries: list[Query]) -> None:
    parts = {"Tuning half": queries[::2], "Held-out half": queries[1::2], "All": queries}
    rows = [[label, *recall(build(skills), part)] for label, part in parts.items()]
    table("Recall", ["Queries", "recall@1", "recall@5"], rows)


def trade_off(build: Build, skills: list[Skill], queries: list[Query], size: int) -> list[str]:
    """For each threshold: recall@5, and how often a catalogue without the right skill still hints."""
    rng = random.Random(size)
    right, wrong = defaultdict(list), defaultdict(list)
    for skill in skills:
        others = rng.sample([other for other in skills if other is not skill], min(size, len(skills) - 1))
        with_it, without_it = build([*others[: size - 1], skill]), build(others)
        for text, threshold in product((text for text, name in queries if name == skill.name), THRESHOLDS):
            right[threshold].append(found(with_it.match(text, threshold=threshold), skill.name))
            wrong[threshold].append(bool(without_it.match(text, threshold=threshold)))
    return [f"{mean(right[threshold]):.0%} / {mean(wrong[threshold]):.0%}" for threshold in THRESHOLDS]


def report_silence(build: Build, data: Path) -> None:
    classifiers = {path.stem: build(read_skills(path)) for path in sorted(data.glob("catalogs/*.json"))}
    ordinary, wanted = read_lines(data / "ordinary.jsonl"), read_lines(data / "wanted.jsonl")

    def cell(threshold: float | str, names: Collection[str], part: slice = slice(None)) -> str:
        match = {name: partial(classifiers[name].match, threshold=threshold) for name in names}
        right = [
            found(match[row["catalog"]](row["text"]), row["skill"]) for row in wanted[part] if row["catalog"] in names
        ]
        wrong = [bool(match[name](row["text"])) for row in ordinary[part] for name in names]
        return f"{mean(right):.0%} / {mean(wrong):.1%}"

    rows = (
        [
            str(threshold),
            *(cell(threshold, [name]) for name in classifiers),
            *(cell(threshold, classifiers, part) for part in (slice(None), slice(0, None, 2), slice(1, None, 2))),
        ]
        for threshold in THRESHOLDS
    )
    table("Recall / hints on ordinary messages", ["Threshold", *classifiers, "Pooled", "Even rows", "Odd rows"], rows)


def report_thresholds(build: Build, skills: list[Skill], queries: list[Query]) -> None:
    sizes = (10, 50, len(skills))
    columns = [trade_off(build, skills, queries[1::2], size) for size in sizes]
    rows = ([str(threshold), *cells] for threshold, *cells in zip(THRESHOLDS, *columns, strict=True))
    table("Recall@5 / false hints, held-out half", ["Threshold", *(f"{n} skills" for n in sizes)], rows)


def report_pastes(classifier: Classifier, queries: list[Query], log: Path | None) -> None:
    service_log = pastes.service_log()
    layouts = {
        "Request alone": ("", ""),
        "Request, then log": ("", service_log),
        "Log, then request": (service_log, ""),
        "Request between two logs": (service_log, service_log),
        "Request, then source code": ("", pastes.source_code()),
    }
    if log:
        layouts[f"Request, then {log.name}"] = ("", "\n".join(log.read_text().splitlines()[: pastes.LINES]))

    def row(label: str, before: str, after: str) -> list[object]:
        messages = [(f"{before}\n\n{text}\n\n{after}", name) for text, name in queries[1::4]]
        unasked = len(classifier.match(f"{before}\n{after}", threshold="auto"))
        return [label, recall(classifier, messages, "auto")[1], unasked]

    header = ["Message", "recall@5", "Hints for the paste alone"]
    table("Pasted text", header, (row(label, *around) for label, around in layouts.items()))


def seconds(call: Callable[[str], object], text: str) -> float:
    start = time.process_time()
    call(text)
    return time.process_time() - start


def report_speed(skills: list[Skill], queries: list[Query]) -> None:
    # Copies keep the share of skills that each term reaches, which is the hard case for postings.
    texts = [f"{skill.name} {skill.description}" for skill in (skills * 2000)[:2000]]
    ours = BM25Classifier(texts)
    okapi = BM25Okapi([text.lower().split() for text in texts])
    tokenize = partial(bm25s.tokenize, stemmer=Stemmer.Stemmer("english"), show_progress=False)
    sparse, unstemmed = bm25s.BM25(), bm25s.BM25()
    sparse.index(tokenize(texts), show_progress=False)
    unstemmed.index(tokenize(texts, stemmer=None), show_progress=False)

    rivals: dict[str, Callable[[str], object]] = {
        "`BM25Classifier.match`": ours.match,
        "`rank_bm25` `get_scores`": lambda text: okapi.get_scores(text.lower().split()),
        "`bm25s`, defaults": lambda text: unstemmed.retrieve(tokenize(text, stemmer=None), k=5, show_progress=False),
        "`bm25s`, stemming": lambda text: sparse.retrieve(tokenize(text), k=5, show_progress=False),
    }
    # Taking turns and keeping each query's best time cancels other load on the machine.
    best = {label: [] for label in rivals}
    for text, _ in queries[:200]:
        rounds = [{label: seconds(call, text) for label, call in rivals.items()} for _ in range(5)]
        for label, times in best.items():
            times.append(min(timed[label] for timed in rounds))
    rows = ([label, f"{mean(times) * 1e6:,.0f} µs"] for label, times in best.items())
    table("A query at 2,000 skills", ["Method", "Time"], rows)

    log = pastes.service_log()
    long = {"200-line log": log, "1 MB log": (log * 100)[: 1 << 20]}
    rows = ([label, f"{min(seconds(ours.match, text) for _ in range(5)) * 1e3:.0f} ms"] for label, text in long.items())
    table("Long queries", ["Query", "Time"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--hybrid", action="store_true", help="measure HybridClassifier instead of BM25")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2", help="the hybrid's embeddings")
    parser.add_argument("--log", type=Path, help="a log of your own to paste after each request")
    args = parser.parse_args()

    skills = read_skills(args.data / "catalog.json")
    queries = [(row["query"], row["skill"]) for row in read_lines(args.data / "queries.jsonl")]
    build: Build = partial(HybridClassifier, embeddings=LocalModel(args.model)) if args.hybrid else BM25Classifier

    if (args.data / "catalogs").is_dir():
        report_silence(build, args.data)
    report_recall(build, skills, queries)
    report_thresholds(build, skills, queries)
    if not args.hybrid:
        report_pastes(build(skills), queries, args.log)
        report_speed(skills, queries)


if __name__ == "__main__":
    main()
