"""The `chat` command."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from langgraph_reminders import Reminder, Reminders
from langgraph_reminders._tools.cli.check import warnings_to
from langgraph_reminders._tools.cli.common import UserError, errors, load_model, plain

_STARTER = Path(__file__).with_name("chat_starter.toml")


def chat(
    model: Annotated[
        str, typer.Option("--model", "-m", metavar="PROVIDER:NAME", help="Such as anthropic:claude-haiku-4-5.")
    ],
    paths: Annotated[
        list[str] | None,
        typer.Option("--reminders", "-r", metavar="PATH", help="A TOML file or a folder, in place of the starter set."),
    ] = None,
    thread: Annotated[str, typer.Option("--thread", "-t", help="The conversation to start or resume.")] = "default",
    database: Annotated[
        Path | None, typer.Option("--db", help="The SQLite file. By default, one in your data folder.")
    ] = None,
    context_window: Annotated[
        int | None, typer.Option(min=1, help="The model's window in tokens, if LangChain doesn't know it.")
    ] = None,
) -> None:
    """Talk to a model, and watch the reminders fire.

    The thread is kept in SQLite, so it survives a restart. Type /help in the chat for its commands.
    """
    from langgraph.checkpoint.sqlite import SqliteSaver

    from langgraph_reminders._catalogue.config.toml_file import expanded
    from langgraph_reminders._tools.cli.chat_agent import Agent
    from langgraph_reminders._tools.cli.chat_screen import Screen
    from langgraph_reminders._tools.cli.chat_session import Session
    from langgraph_reminders._tools.cli.user_config import default_database

    if not thread.strip():
        raise UserError("--thread is blank. Give the conversation a name.")
    declared = _load(paths or [])
    chat_model = load_model(model)
    screen = Screen(declared)
    try:
        # /mute and /remind are switches, and here the only client is the user.
        reminders = Reminders(
            declared, model=chat_model, context_window=context_window, on_event=screen.event, allow_switches=True
        )
    except ValueError as error:
        hint = " On the command line, that is --context-window." if "context_window" in str(error) else ""
        raise UserError(f"{error}{hint}") from None

    database = expanded(database) if database else default_database()
    try:
        with closing(_connect(database)) as connection, warnings_to(screen.warning):
            saver = SqliteSaver(connection)
            agent = Agent(chat_model, reminders, saver, thread=thread, on_text=screen.stream)
            Session(agent, screen, has_paths=bool(paths)).run()
    except sqlite3.Error as error:
        raise UserError(f"Can't keep the thread in {database}: {error}. Choose another file with --db.") from None
    except NotImplementedError:
        raise UserError(f"{model} can't call tools, which the playground needs. Choose another model.") from None


def _load(paths: list[str]) -> list[Reminder]:
    """Load the starter set, unless there are `paths`; then the user's own file; then `paths`."""
    from langgraph_reminders._catalogue.config import load_reminders
    from langgraph_reminders._catalogue.config.periodic import PERIODIC
    from langgraph_reminders._tools.cli.user_config import config_file
    from langgraph_reminders.prebuilt import periodic_reminder

    own = [config_file()] if os.path.exists(config_file()) else []
    try:
        with warnings_to(lambda record: errors.print(plain(record.getMessage(), "red"), soft_wrap=True)):
            declared = load_reminders(*own, *paths) if paths else load_reminders(_STARTER, *own)
    except ValueError as error:
        raise UserError(str(error)) from None
    if all(item.name != PERIODIC for item in declared):
        declared.append(periodic_reminder(mode="off"))  # Silent until /remind asks for it.
    return declared


def _connect(database: Path) -> sqlite3.Connection:
    try:
        database.parent.mkdir(parents=True, exist_ok=True)
        database.touch(mode=0o600)  # Conversations are private.
    except OSError as error:
        raise sqlite3.OperationalError(error.strerror) from error
    return sqlite3.connect(database, check_same_thread=False)
