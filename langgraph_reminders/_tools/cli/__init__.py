"""The `langgraph-reminders` command."""

import io
import sys
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from langgraph_reminders._tools.cli import chat, check, demo, effect, replay, suggest
from langgraph_reminders._tools.cli.common import UserError, errors, plain


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            errors.print(plain("Error:", "bold red"), plain(error), soft_wrap=True)
            raise typer.Exit(1) from None


# A rich traceback would print local variables, and a key may be among them.
app = typer.Typer(
    cls=_Commands, no_args_is_help=True, rich_markup_mode=None, add_completion=False, pretty_exceptions_enable=False
)
for _command in (demo.demo, check.check, suggest.suggest, replay.replay, effect.effect, chat.chat):
    app.command()(_command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"langgraph-reminders {version('langgraph-reminders')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Hidden, well-timed system reminders for LangGraph agents. Start with: langgraph-reminders demo"""


def main() -> None:
    """Run the command line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A pipe on Windows can't encode every character.
    app(prog_name="langgraph-reminders")
