"""Bringing the goal back every few steps."""

from inspect import signature
from typing import Annotated, Any, Literal, Unpack

from pydantic import PlainValidator, PositiveInt

from langgraph_reminders import Predicate, Reminder, ReminderContext, predicates
from langgraph_reminders._support.arguments import WrongTypeError, checked
from langgraph_reminders.prebuilt._advisor import LLMReminderGenerator
from langgraph_reminders.prebuilt._build import EVERY_CALL, Options, build, named
from langgraph_reminders.prebuilt._goal import ReminderGenerator, goal_text, remember_request, transcript_generator


def _text_or_generator(given: object) -> object:
    wanted = "a text, or a function of (ctx, step, messages)"
    if isinstance(given, str):
        if not given.strip():
            raise ValueError(wanted)
        return given
    try:
        signature(given).bind("ctx", "step", "messages")  # type: ignore[arg-type]
    except TypeError:
        raise WrongTypeError(wanted) from None
    except ValueError:  # A built-in with no signature.
        raise ValueError(wanted) from None
    return given


_Generator = Annotated[str | ReminderGenerator, PlainValidator(_text_or_generator)]


@checked
def periodic_reminder(
    generator: _Generator | None = None,
    *,
    every_n_steps: PositiveInt = 10,
    first_after: PositiveInt = 5,
    goal: Literal["first", "latest", "both"] = "both",
    mode: Literal["off", "first", "context", "llm"] | None = None,
    **options: Unpack[Options],
) -> Reminder:
    """Remind the model of its goal before steps 5, 15, 25… of each turn.

    Args:
        generator: `None` quotes the goal. A string is sent as it is. A sync or async
            `(ctx, step, messages) -> str` writes the text, as `transcript_generator()` and
            `LLMReminderGenerator()` do.
        every_n_steps: The steps between reminders.
        first_after: The step of the first one. 1 includes the turn's first step.
        goal: Quote the thread's `"first"` request, the `"latest"`, or `"both"` once they differ.
            Bare assent, such as "Yes, please", is no request.
        mode: Use a preset in place of the text and the cadence: `"off"`, `"first"` (the goal; step 5,
            then every 10), `"context"` (the transcript; 5, then 10) or `"llm"` (a helper model; 5,
            then 15). A run can ask for one too. An `LLMReminderGenerator` given here serves `"llm"`.
        **options: Those of `reminder()`, such as `max_fires_per_turn`.
    """
    is_own = generator is not None and not isinstance(generator, LLMReminderGenerator)
    if mode and (is_own or (every_n_steps, first_after) != (10, 5)):
        raise ValueError(
            "periodic_reminder(): mode replaces generator, every_n_steps and first_after. Give one or the other."
        )
    advisor = generator if isinstance(generator, LLMReminderGenerator) else LLMReminderGenerator()
    plans: dict[str | None, tuple[Predicate, str | ReminderGenerator | None]] = {
        None: (predicates.every_n_steps(every_n_steps, first_after), generator),
        "off": (predicates.every_n_steps(10, 5), None),
        "first": (predicates.every_n_steps(10, 5), None),
        "context": (predicates.every_n_steps(10, 5), transcript_generator()),
        "llm": (predicates.every_n_steps(15, 5), advisor),
    }

    def text(ctx: ReminderContext) -> Any:
        chosen = plans[ctx.mode or mode][1]
        if chosen is None:
            return goal_text(ctx, goal)
        if chosen is advisor:
            return advisor.advise(ctx, fallback=goal_text(ctx, goal))
        return chosen if isinstance(chosen, str) else chosen(ctx, ctx.step, ctx.messages)

    cadence, default = plans[mode]
    is_on = Predicate(lambda ctx: (ctx.mode or mode) != "off", label="<the mode is not off>")
    is_due = Predicate(lambda ctx: plans[ctx.mode or mode][0].test(ctx), label=f"<{cadence!r}, or the run's cadence>")
    return build(
        text,
        options,
        when=is_on & is_due,
        observe=remember_request,
        name=named("periodic", generator if isinstance(generator, str) else None),
        target=EVERY_CALL if first_after == 1 else "steer",
        needs=["model"] if default is advisor and advisor.model is None else [],
    )
