"""Which runs each possible rule would let through. A set of runs is an `int`, with a bit for each run."""

import json
import pickle
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import IO, Any, NamedTuple

from langgraph_reminders._support.fingerprint import fingerprint
from langgraph_reminders._tools.logs.runs import RecordedRun
from langgraph_reminders._tools.suggest.calls import Call, FieldPath, Kind, Link, calls_in, is_name

MAX_RUNS = 20_000
MAX_COUNTED = 20_000
"""How many of the commonest links, and of the commonest values, are followed."""
MIN_RUNS = 5
MIN_OWNERS = 3

_Value = tuple[Kind, FieldPath, str]
_FLAG = re.compile(r'0|\[?(true|false)(, (true|false)\])?|"(ok|success|passed|valid|verified|approved)"', re.IGNORECASE)
_STATE = re.compile(r"status|state|result|outcome", re.IGNORECASE)
_PERSONAL = re.compile(r"(?<![a-z])id$|[a-z]Id$|(?i:(name|mail|user|owner|customer|address|city|phone|token|word)$)")
_SPECIFIC = re.compile(r"@|\d{4}")


class Probe(NamedTuple):
    """What a rule about `tool` could look at: a field of a record, or with `None`, only whether it is known."""

    tool: str
    link: Link
    path: FieldPath | None


class Entry(NamedTuple):
    id: str
    place: str
    success: bool
    task: str


@dataclass
class Evidence:
    runs: list[Entry] = field(default_factory=list)
    copies: int = 0
    """How many runs are left out because they repeat one of `runs`."""
    successful: int = 0
    failed: int = 0
    endings: Counter[str | None] = field(default_factory=Counter)
    """The last tool of each failed run."""
    calling: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))
    """By tool, the runs that call it."""
    found: defaultdict[Probe, Counter[frozenset[str]]] = field(default_factory=lambda: defaultdict(Counter))
    """The runs in which every call of the tool had a value to look at, by the values that those calls had."""
    types: defaultdict[Probe, set[type | None]] = field(default_factory=lambda: defaultdict(set))
    """The types that a field had, with `None` where it was absent."""

    def runs_in(self, runs: int) -> Iterator[Entry]:
        return (self.runs[found.start()] for found in re.finditer("1", f"{runs:b}"[::-1]))


class Collector:
    """Keeps runs in `spool` until it is known which links and values are common enough to follow."""

    def __init__(self, spool: IO[bytes]) -> None:
        self.count = 0
        self._spool = spool
        self._links: Counter[tuple[str, Link]] = Counter()
        self._values: Counter[_Value] = Counter()
        self._owners: defaultdict[_Value, set[str | None]] = defaultdict(set)

    def add(self, run: RecordedRun) -> None:
        calls = calls_in(run.recording)
        task = f"run {self.count}" if run.task is None else f"task {run.task}"
        pickle.dump((Entry(run.id, run.place, bool(run.success), task), _mark(run), calls), self._spool)
        self.count += 1
        self._links.update({(call.tool, link) for call in calls for link in call.known})
        values = set()
        for link, (owner, fields) in {id(k): (link, k) for call in calls for link, k in call.known.items()}.values():
            for path, value in fields.items():
                values.add(key := (link.kind, path, value))
                if len(self._owners[key]) < MIN_OWNERS:
                    self._owners[key].add(owner)
        self._values.update(values)
        if max(len(self._links), len(self._values)) > 2 * MAX_COUNTED:
            self._links, self._values = _commonest(self._links, 1), _commonest(self._values, 1)
            self._owners = defaultdict(set, {key: self._owners[key] for key in self._values})

    def evidence(self) -> Evidence:
        links = _commonest(self._links, MIN_RUNS)
        values = {key for key in _commonest(self._values, MIN_RUNS) if _is_general(key, self._owners[key])}
        paths = defaultdict(set)
        for kind, path, _ in values:
            paths[kind].add(path)
        evidence = Evidence()
        chosen = set(random.Random(0).sample(range(self.count), min(self.count, MAX_RUNS)))
        marks: set[str] = set()
        self._spool.seek(0)
        for number in range(self.count):
            entry, mark, calls = pickle.load(self._spool)
            if number not in chosen:
                continue
            if mark in marks:
                evidence.copies += 1
                continue
            marks.add(mark)
            bit = 1 << len(evidence.runs)
            evidence.runs.append(entry)
            if entry.success:
                evidence.successful |= bit
            else:
                evidence.failed |= bit
                evidence.endings[calls[-1].tool if calls else None] += 1
            for tool in filter(is_name, dict.fromkeys(call.tool for call in calls)):
                evidence.calling[tool] |= bit
                made = [call for call in calls if call.tool == tool]
                for link in (link for link in _shared_links(made) if (tool, link) in links):
                    evidence.found[Probe(tool, link, None)][frozenset()] |= bit
                    for path in paths[link.kind]:
                        seen = frozenset(call.known[link].fields.get(path, "") for call in made)
                        if all((link.kind, path, value) in values for value in seen):
                            evidence.found[Probe(tool, link, path)][seen] |= bit
                        evidence.types[Probe(tool, link, path)].update(map(_type_of, seen))
        return evidence


@lru_cache(maxsize=4096)
def _type_of(value: str) -> type | None:
    return type(json.loads(value)) if value else None


def _mark(run: RecordedRun) -> str:
    """Return what a run shares with its copies, which would make a chance pattern look sure. Ids may differ."""
    said = [
        (message.type, message.text, [(call["name"], call["args"]) for call in getattr(message, "tool_calls", ())])
        for message in run.recording.messages
    ]
    return fingerprint(run.task, run.success, said)


def _shared_links(calls: list[Call]) -> Iterator[Link]:
    return (link for link in calls[0].known if all(link in call.known for call in calls))


def _commonest(counts: Counter[Any], least: int) -> Counter[Any]:
    return Counter({key: count for key, count in counts.most_common(MAX_COUNTED) if count >= least})


def _is_general(key: _Value, owners: set[str | None]) -> bool:
    """Say whether a value reads as a state that any record could be in, and not as somebody's data."""
    _, path, value = key
    name = str(path[-1]) if path else ""
    if _FLAG.fullmatch(value):
        return True
    if _SPECIFIC.search(value) or _PERSONAL.search(name):
        return False
    return bool(_STATE.fullmatch(name)) or len(owners) >= MIN_OWNERS
