"""Reading events, so that what a resumed run repeated counts once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import count
from math import inf
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Required

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from langgraph_reminders._runtime.engine.events import ReminderEvent
from langgraph_reminders._support.files import UnreadableFileError, read_lines
from langgraph_reminders._tools.logs.files import opening_of, read_items, unreadable, values_in


class _Rollout(TypedDict):
    share: Annotated[float, Field(ge=0, le=1)]
    unit: str | None
    treated: bool


class _Usage(TypedDict, total=False):
    total_tokens: int


@with_config(ConfigDict(coerce_numbers_to_str=True))
class _Event(TypedDict, total=False):
    kind: Required[str]
    name: Required[str]
    thread_id: Required[str | None]
    target: str
    turn: int
    step: int
    attempt: int
    at: datetime
    scope: str | None
    text: Any
    tool: Any
    tokens: int
    usage: _Usage | None
    firing_id: str | None
    presumed: str | None
    rollout: _Rollout | None
    set_rollout: _Rollout | None


_EVENT = TypeAdapter(_Event)


class Draw(NamedTuple):
    """Which group a thread was put in. The share is `None` in the events of 0.2.0, which don't record it."""

    treated: bool
    share: float | None
    unit: str | None = None
    """The user, if it is they who were drawn."""


_draw = lru_cache(maxsize=1024)(Draw)  # A million copies would keep the garbage collector busy.


class Firing(NamedTuple):
    name: str
    at: tuple[float, int]
    """Its time, and its place among the events for where times are equal."""
    thread: str
    key: str
    draw: Draw
    set_draw: Draw | None
    scope: str | None
    is_hold: bool


class Events:
    """What `effect` needs of a stream of events. Verdicts are by a firing's key, and the rest by reminder."""

    def __init__(self, source: Iterable[Any]) -> None:
        self.firings: dict[str, dict[str, Firing]] = defaultdict(dict)
        self.followed: dict[str, tuple[float, bool]] = {}
        self.tokens: Counter[str] = Counter()
        self.extra_calls: dict[str, set[object]] = defaultdict(set)
        self.in_a_set: set[str] = set()
        self.skipped: list[str] = []
        self.threadless = 0
        self._places = count()
        for number, item in enumerate(source, 1):
            if isinstance(item, str | PathLike):
                self._add_file(Path(item).expanduser())
            else:
                self._add(_checked(vars(item) if isinstance(item, ReminderEvent) else item, f"Event {number}"))

    def _add_file(self, path: Path) -> None:
        """Skip a line that a full disk or a power cut has spoilt, but refuse a file that has no other kind."""
        skipped = []
        is_empty = True
        try:
            for number, line in enumerate(read_lines(path), 1):
                if number == 1 and opening_of(line) == "[":
                    self._add_array(path)
                    return
                try:
                    for event in _events_in(line, path, number):
                        self._add(event)
                        is_empty = False
                except ValueError as error:
                    skipped.append(str(error))
        except UnreadableFileError as error:
            raise ValueError(unreadable(path, error)) from None
        if skipped and is_empty:
            raise ValueError(f"{skipped[0]} Each line must hold one event, as EventLog writes them.")
        self.skipped += skipped

    def _add_array(self, path: Path) -> None:
        for number, value in enumerate(read_items(path), 1):
            self._add(_checked(value, f"{path}, event {number}"))

    def _add(self, event: _Event) -> None:
        kind = event["kind"]
        name = event["name"]
        thread = event["thread_id"]
        if thread is None:
            self.threadless += kind in ("fired", "withheld")
            return
        at = event["at"].timestamp() if "at" in event else 0
        step = thread, event.get("scope"), event.get("turn"), event.get("step"), event.get("attempt")
        identity = event.get("firing_id") or (step, event.get("target"), event.get("tool"), event.get("text"))
        key = f"{name}\0{thread}\0{identity}"
        if kind in ("fired", "withheld") and key not in self.firings[name]:
            rollout = event.get("rollout")
            of_set = event.get("set_rollout")
            is_fired = kind == "fired"
            draw = _draw(**rollout) if rollout else _draw(is_fired, 1 if is_fired and "rollout" in event else None)
            self.firings[name][key] = Firing(
                name=name,
                at=(at, next(self._places)),
                thread=thread,
                key=key,
                draw=draw,
                set_draw=_draw(**of_set) if of_set else None,
                scope=event.get("scope"),
                is_hold=event.get("target") == "tool-call",
            )
            if of_set:
                self.in_a_set.add(name)
            if event.get("presumed") == "followed":  # A hold stays open across turns, and is kept until it is broken.
                self.followed.setdefault(key, (-inf, True))
            self.tokens[name] += event.get("tokens", 0) if is_fired else 0
            if is_fired and event.get("target") in ("tool-call", "finish"):
                self.extra_calls[name].add(step)
        elif kind == "usage" and (name, step) not in self.extra_calls[name]:
            self.tokens[name] += (event.get("usage") or {}).get("total_tokens", 0)
            self.extra_calls[name].add((name, step))
        elif kind in ("followed", "ignored") and at >= self.followed.get(key, (at,))[0]:
            self.followed[key] = at, kind == "followed"  # A resumed run asks the model again, and that answer stays.


def _events_in(line: str, path: Path, number: int) -> Iterator[_Event]:
    try:
        yield _EVENT.validate_json(line)
    except ValidationError:  # The slower reader takes more, and has the better messages.
        for _, value in values_in(line.rstrip(), path, number):
            yield _checked(value, f"{path}, line {number}")


def _checked(value: Any, place: str) -> _Event:
    try:
        return _EVENT.validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"].lower()])
        raise ValueError(f"{place}: this is not a reminder's event ({cause}).") from None
