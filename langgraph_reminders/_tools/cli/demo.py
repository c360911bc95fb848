"""The `demo` command: one thread, two processes, and both views of it."""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from langgraph.errors import GraphRecursionError
from rich.console import RenderableType

from langgraph_reminders._tools.cli.common import UserError, console, load_model, plain
from langgraph_reminders._tools.cli.demo_agent import QUESTIONS, Turn, take_turn, write_project
from langgraph_reminders._tools.replay import terminal, timeline

_MAX_WIDTH = 110


def demo(
    model: Annotated[
        str | None, typer.Option(metavar="PROVIDER:NAME", help="Use a real model in place of the scripted one.")
    ] = None,
) -> None:
    """Show what the user sees beside what the model sees.

    It runs a small agent in two processes, and ends with a call that is denied. It needs no key and no network, and
    leaves no file behind.
    """
    if model is not None:
        load_model(model)  # Fail before anything is printed.
    _introduce(model)
    with TemporaryDirectory(prefix="langgraph-reminders-") as name:
        folder = Path(name)
        write_project(folder)
        try:
            with console.status("Running the first turn"):
                first = take_turn(folder, QUESTIONS[0], model)
            _show(first, 1, f"1. Process {first.process} starts a thread")
            # Spawned, not forked: the second process inherits no memory, and knows only what SQLite holds.
            with console.status("Starting a second process"), ProcessPoolExecutor(1, get_context("spawn")) as pool:
                second = pool.submit(take_turn, folder, QUESTIONS[1], model).result()
        except GraphRecursionError:
            raise UserError(f"{model} kept calling tools and gave no answer. Try another model.") from None
        _show(second, 2, f"2. Process {second.process} continues it from SQLite")
        _check_latch(first, second)
        last = second
        if model is None:  # A real model may well refuse by itself, and then there is nothing to show.
            last = take_turn(folder, QUESTIONS[2], model)
            _show(last, 3, "3. A rule denies a call, although the model insists")
            _say(plain(f"Files left in the project: {', '.join(os.listdir(folder / 'project'))}.", "dim"))
    _say()
    _say(terminal.totals(timeline(last.stored).totals.values()))
    if model is None:  # Again, because the first lines have scrolled away by now.
        _say()
        _say(plain("The model was scripted, so this shows delivery, not how a model reacts.", "dim"))


def _say(*parts: RenderableType) -> None:
    console.print(*parts, width=min(console.width, _MAX_WIDTH))


def _introduce(model: str | None) -> None:
    _say(plain("langgraph-reminders: notes that the model reads and the user doesn't", "bold"))
    _say("The StateGraph, the ToolNode, the tools and the SQLite checkpointer are real.")
    if model is None:
        _say(plain("The model is scripted", "bold yellow"), "to play along. For a real one: --model provider:name")
    else:
        _say(plain(f"The model is {model}."))


def _show(turn: Turn, number: int, title: str) -> None:
    _say()
    _say(plain(title, "bold"))
    _say(terminal.conversation(row for row in timeline(turn.stored).rows if row.turn == number))


def _check_latch(first: Turn, second: Turn) -> None:
    """Look at the question that each process sent to the model, and fail unless the welcome came only once."""
    welcomed = ['name="welcome"' in turn.first_request[-1].text for turn in (first, second)]
    if welcomed != [True, False]:
        raise UserError(f"The once reminder should be sent in the first turn only, and the turns had it: {welcomed}.")
    _say(plain("Checked:", "bold green"), 'the once reminder "welcome" stayed quiet in the second process.')
    _say(plain(f"reminders.explain says: {second.reasons['welcome']}.", "dim"))
