"""Declaring a reminder."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from inspect import signature
from typing import Annotated, Any, Literal, TypedDict, get_args

from pydantic import AfterValidator, Field, PositiveInt, SkipValidation

from langgraph_reminders._runtime.words import fragments
from langgraph_reminders._runtime.words.context import ReminderContext, Target
from langgraph_reminders._runtime.words.outcome import OutcomeClassifier
from langgraph_reminders._runtime.words.predicate import (
    Condition,
    Need,
    Observer,
    Predicate,
    as_predicate,
    check_function,
    needs_of,
)
from langgraph_reminders._runtime.words.tables import ResultTable
from langgraph_reminders._support.arguments import (
    KeySource,
    ListOf,
    Share,
    check_arguments,
    check_choice,
    naming,
    source,
)
from langgraph_reminders._support.fingerprint import fingerprint, storable_text

MAX_TEXT = 100_000
MAX_NAME = 200
MAX_MEMORY = 16_384
_LIMITS = ("cooldown", "max_fires", "max_fires_per_turn", "skip_unchanged")

StyleName = Literal["system_reminder_tag", "compact", "developer_note", "user_prompt"]
Style = StyleName | Callable[[str], str]
Position = Literal["before", "after"]
Enforce = Literal["advise", "deny", "ask"]
TextFunction = Callable[[ReminderContext], str | Awaitable[str | None] | None]
Text = str | fragments.Structured | TextFunction


def _check_takes_context(name: str, function: Any) -> None:
    check_function(name, function)
    if getattr(function, "makes_predicate", False):
        raise TypeError(f"{name} must be a predicate, not its factory. Call it: {source(function)}(...).")
    try:
        signature(function).bind(None)
    except TypeError:
        raise TypeError(f"{name} must take exactly one argument, the context.") from None
    except ValueError:  # Some built-ins have no signature to check.
        pass


def _check_text(text: object) -> None:
    if callable(text):
        _check_takes_context("text", text)
    elif not isinstance(text, str):
        raise TypeError(f"text must be a string, a fragment or a function, not {source(text):.80}.")
    elif not text.strip():
        raise ValueError("text is empty. Write what the model should be told.")
    elif len(text) > MAX_TEXT:
        raise ValueError(f"text is too long; the limit is {MAX_TEXT:,} characters.")


def _one_line(name: str) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= MAX_NAME):
        raise ValueError(f"one line of 1 to {MAX_NAME} characters")
    return name


_Name = Annotated[str, AfterValidator(_one_line)]
_Cooldown = Annotated[int | timedelta, Field(description="a whole number of boundaries or a timedelta")]
_Tables = Annotated[ListOf[ResultTable], Field(description="a list of records(...)")]


class ReminderOptions(TypedDict, total=False):
    """The options of `reminder()` that every prebuilt reminder takes, for `**options: Unpack[...]`."""

    target: Target | Iterable[Target]
    name: str | None
    as_part: bool
    position: Position
    cooldown: int | timedelta
    max_fires: int | None
    max_fires_per_turn: int | None
    skip_unchanged: bool
    priority: int
    style: Style | None
    rollout: float | None
    using: Sequence[ResultTable]
    enforce: Enforce
    final: bool | None
    withdraw: bool | None
    rollout_by: KeySource | None
    expect: Condition | None
    within: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Reminder:
    """A checked declaration. Make one with `reminder()`."""

    text: str | TextFunction
    when: Predicate | None
    targets: tuple[Target, ...]
    name: str | None
    key: str
    """Its identity in the ledger, in events and for muting: the name, else derived from the text."""
    as_part: bool
    position: Position
    cooldown: int | timedelta
    max_fires: int | None
    max_fires_per_turn: int | None
    skip_unchanged: bool
    priority: int
    style: Style | None
    observers: tuple[Observer, ...]
    needs: frozenset[Need]
    rollout: float | None = None
    using: Sequence[ResultTable] = ()
    enforce: Enforce = "advise"
    final: bool | None = None
    withdraw: bool | None = None
    rollout_by: KeySource | None = None
    expect: Predicate | None = None
    default_expect: Predicate | None = None
    """A prebuilt's own expectation, which applies wherever verdicts are on."""
    within: int = 3
    is_source: bool = False
    """Whether it stands for the reminders that `text` returns. See `reminders_from`."""
    max_memory: int = MAX_MEMORY
    """The most bytes of JSON that its memory may take."""
    classify_outcome: OutcomeClassifier | None = None
    """What its config file asked for. A set takes the last of these, after its own `classify_outcome=`."""

    @property
    def label(self) -> str:
        """What messages for people call it: the name, else the start of the text."""
        return _label(self.name, self.text)

    def withdraws_at(self, target: Target) -> bool:
        """Return whether people are kept from seeing the words that it objects to at this target."""
        return target == "finish" if self.withdraw is None else self.withdraw

    def __repr__(self) -> str:
        when = "" if self.when is None else f" when {self.when!r}"
        return f"<Reminder {self.label!r} at {', '.join(self.targets)}{when}>"


def has_identity(reminder: Reminder) -> bool:
    """Return whether a reminder's key survives a redeployment."""
    return reminder.name is not None or isinstance(reminder.text, str)


def has_state(reminder: Reminder) -> bool:
    """Return whether what a reminder did before decides what it does next."""
    return any(getattr(reminder, limit) for limit in _LIMITS) or bool(reminder.observers)


def is_counted(reminder: Reminder) -> bool:
    """Return whether a reminder has a limit for which the ledger must count its firings."""
    return bool(reminder.cooldown or reminder.max_fires or reminder.max_fires_per_turn) or "finish" in reminder.targets


def reminder(
    text: SkipValidation[Text],
    *,
    when: SkipValidation[Condition | None] = None,
    target: SkipValidation[Target | Iterable[Target]] = "user",
    name: _Name | None = None,
    as_part: bool = False,
    position: Position = "after",
    cooldown: _Cooldown = 0,
    max_fires: PositiveInt | None = None,
    max_fires_per_turn: PositiveInt | None = None,
    skip_unchanged: bool = False,
    priority: int = 0,
    style: Style | None = None,
    rollout: Share | None = None,
    observe: SkipValidation[Observer | None] = None,
    needs: Iterable[Need] = (),
    using: _Tables = (),
    enforce: Enforce = "advise",
    final: bool | None = None,
    withdraw: bool | None = None,
    rollout_by: KeySource | None = None,
    expect: SkipValidation[Condition | None] = None,
    within: PositiveInt = 3,
) -> Reminder:
    """Declare a note for the model, and when to send it.

    Args:
        text: A string, a fragment, or a sync or async `(ctx) -> str | None`. Blank means "don't fire".
        when: A predicate, or any sync or async `(ctx) -> bool`. Only `"user"` can do without.
        target: `"user"`, `"tool-call"`, `"tool-output"`, `"steer"` or `"finish"`, or several, which share
            their limits. `"tool-call"` holds the call, so that the model decides again before it runs.
        name: Its identity in the ledger, events and config. By default a static text is its own.
        as_part: Give a user reminder its own text block.
        position: `"before"` puts a user reminder ahead of the user's words.
        cooldown: After firing, sit out this many boundaries of its target, or this much time.
        max_fires: A cap over the thread.
        max_fires_per_turn: A cap over the turn. `"finish"` has a cap of 1 unless this is set.
        skip_unchanged: Stay silent while the last delivered text is the same and in context.
        priority: Higher goes first into `Reminders(budget=)`.
        style: Overrides `Reminders(style=)`.
        rollout: The share of threads that get it. Each thread is in or out for good, and raising the share only
            adds threads. The others report a `"withheld"` event wherever it would have fired.
        observe: A sync or async `(ctx) -> None` that keeps `ctx.memory` current. It runs before any
            reminder is evaluated, whatever the limits: once for each outcome of a batch, and once
            with no `ctx.tool_outcome` at every other boundary.
        needs: `"model"` or `"context_window"` make `Reminders` insist on that argument. With `"state:KEY"`, a graph
            that has no such key is refused. With `"tool:NAME"`, an agent that has no such tool is reported.
        using: The `records` or other tables that its functions read.
        enforce: What becomes of a call that it holds. `"advise"` lets it run if the model makes it again, `"deny"`
            never does, and `"ask"` interrupts for a person's decision.
        final: Whether a denied call is to be given up, or may run once the model has done what the text asks. By
            default it is final if the condition read the call's arguments.
        withdraw: Keep from people all that the model wrote in the attempt which this reminder objects to. That is the
            default for `"finish"`. For a hold, by default the words beside the call stream as they are written.
            Given for `"finish"`, it also reports an `"unresolved"` event when the last retry fails too.
        rollout_by: A key of the run's context, or a function of the context, that says whom a thread belongs to.
            All threads with one value are in one group of the `rollout`.
        expect: What the model should do next, as a condition on what happens after a firing. Each firing then ends
            in a `"followed"` or an `"ignored"` event.
        within: How many model calls that may take.

    Raises:
        TypeError, ValueError: For a mistake in the declaration, naming the reminder and the fix.

    Example:
        >>> reminder("Keep answers under 100 words.", name="brief", cooldown=2)
        <Reminder 'brief' at user>
    """
    arguments = dict(locals())
    with naming(f"Reminder {_label(name, text)!r}"):
        if isinstance(text, Predicate):
            raise TypeError("text is a predicate. Pass it as when=, after the text.")
        body = fragments.render(text) if isinstance(text, fragments.STRUCTURED) else text
        _check_text(body)
        for option in ("when", "observe", "expect"):
            if arguments[option] is not None:
                _check_takes_context(option, arguments[option])
        check_arguments(reminder, (), arguments)
        predicate = None if when is None else as_predicate(when)
        made = Reminder(
            **{option: value for option, value in arguments.items() if option in _KEPT_AS_GIVEN},
            text=body,
            when=predicate,
            expect=None if expect is None else as_predicate(expect),
            targets=_targets(target),
            key=storable_text(name) if name else _derived_key(body),
            observers=((observe,) if observe else ()) + (() if predicate is None else predicate.observers),
            needs=needs_of(needs).union(() if predicate is None else predicate.needs),
        )
        _check_whole(made)
    return made


_KEPT_AS_GIVEN = ReminderOptions.__annotations__.keys() - {"target", "expect"}


def reminders_from(source: Callable[[ReminderContext], Any]) -> Reminder:
    """Return an item for `Reminders` that stands for the reminders which `source` gives, such as a tenant's.

    Args:
        source: A sync or async function of the context, which returns a reminder, a list or `None`. It is called at
            each boundary, so it should be quick. Latches and limits follow the reminders' ids and names. If it raises,
            times out or returns a name that is taken, that is reported. The run goes on with the other reminders, but
            no tool call runs while a source is failing, since its rules are unknown.

    Example:
        >>> tenants = {"acme": [reminder("Sign as Acme Support.")]}
        >>> by_tenant = reminders_from(lambda ctx: tenants.get(ctx.runtime.context["tenant"]))
    """
    with naming("reminders_from()"):
        _check_takes_context("source", source)
    return replace(reminder(source), targets=(), is_source=True)


def _check_whole(made: Reminder) -> None:
    is_negative = made.cooldown < timedelta() if isinstance(made.cooldown, timedelta) else made.cooldown < 0
    if is_negative:
        raise ValueError(f"cooldown can't be negative: {source(made.cooldown)}.")
    if made.when is None and made.targets != ("user",):
        needy = next(target for target in made.targets if target != "user")
        raise ValueError(f"target {needy!r} needs `when`. Pass when=always() to fire every time.")
    if "user" not in made.targets and (made.as_part or made.position == "before"):
        raise ValueError("as_part and position only apply to the 'user' target. Leave them out.")
    if made.withdraw and not {"finish", "tool-call"} & set(made.targets):
        raise ValueError("withdraw only applies to the 'finish' and 'tool-call' targets. Leave it out.")
    if made.final is not None and "tool-call" not in made.targets:
        raise ValueError("final only applies to the 'tool-call' target. Leave it out.")
    if made.enforce != "advise" and "tool-call" not in made.targets:
        raise ValueError(f"enforce={made.enforce!r} only applies to the 'tool-call' target. Leave it out.")
    if made.enforce != "advise" and (limit := next((name for name in _LIMITS if getattr(made, name)), None)):
        raise ValueError(f"{limit} would let a call by, which enforce={made.enforce!r} rules out. Leave one out.")
    if has_state(made) and not has_identity(made):
        raise ValueError("a function has no stable identity to keep limits or memory under. Pass name=.")


def _label(name: object, text: object) -> str:
    if isinstance(name, str) and name.strip():
        return name
    return abridged(str(getattr(text, "__name__", text))[:200])


def abridged(text: str) -> str:
    """Return the start of a text on one line, to stand for a reminder that has no name."""
    words = " ".join(text.split())
    return words if len(words) <= 40 else words[:39] + "…"


def _derived_key(text: str | TextFunction) -> str:
    if isinstance(text, str):
        return f"text:{fingerprint(text)}"
    return f"function:{getattr(text, '__qualname__', type(text).__qualname__)}"


def _targets(given: Any) -> tuple[Target, ...]:
    targets = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    for target in targets or [()]:
        check_choice("target", target, get_args(Target))
    return tuple(dict.fromkeys(targets))
