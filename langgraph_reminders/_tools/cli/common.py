"""What the commands share: the console, errors for people, and loading a model."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from pydantic import ValidationError
from rich.console import Console
from rich.text import Text

from langgraph_reminders._tools.replay.text import printable

# Markup and emoji codes stay off, so "[red]" or ":smile:" in a user's text is never interpreted.
console = Console(highlight=False, markup=False, emoji=False)
errors = Console(highlight=False, markup=False, emoji=False, stderr=True)


class UserError(Exception):
    """A mistake that the user can fix. It is printed without a traceback, and the exit code is 1."""


@contextmanager
def as_user_errors() -> Iterator[None]:
    """Report a file that can't be opened, or that isn't what it should be, as the user's to fix."""
    try:
        yield
    except OSError as error:
        raise UserError(f"{error.filename}: {error.strerror}." if error.filename else str(error)) from None
    except ValueError as error:
        raise UserError(str(error)) from None


def spare_inputs(html: Path | None, *inputs: Path | None) -> None:
    if html and html.exists() and any(given and html.samefile(given) for given in inputs):
        raise UserError(f"--html would overwrite {html}, which is an input. Name another file.")


def plain(text: object, style: str = "") -> Text:
    """Return text that a terminal shows as it is: no markup, and control characters made visible."""
    return Text(printable(str(text)), style)


def load_model(name: str) -> BaseChatModel:
    """Return the chat model for `provider:name`.

    Raises:
        UserError: If the name is malformed, or a package or a key is missing.
    """
    provider, _, model = (part.strip() for part in name.partition(":"))
    if not (provider and model):
        raise UserError(f"A model is written provider:name, such as anthropic:claude-haiku-4-5, not {name!r}.")
    try:
        from langchain.chat_models import init_chat_model
    except ImportError:
        raise UserError(
            "A real model needs LangChain, which is an extra. Install it with your provider's package, "
            "for example: pip install langchain langchain-anthropic"
        ) from None
    try:
        loaded: BaseChatModel = init_chat_model(model, model_provider=provider)
    except ValidationError as error:  # Its own text repeats the settings, and a key may be among them.
        raise UserError(f"Can't load {name}: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None
    except Exception as error:  # Each provider has exceptions of its own.
        raise UserError(f"Can't load {name}: {error}") from None
    _check_key(provider)
    return loaded


def _check_key(provider: str) -> None:
    """Most providers refuse to load without a key. These wait for the first request, and then name no fix."""
    variables = {
        "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"),
        "mistralai": ("MISTRAL_API_KEY", "MISTRAL_BASE_URL"),
    }.get(provider.lower())
    if variables and not any(map(os.environ.get, variables)):
        raise UserError(f"{provider} needs a key. Set {variables[0]} in the environment.")
