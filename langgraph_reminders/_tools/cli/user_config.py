"""The user's own config file, which `chat` reads and `/remind` writes."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs
import tomlkit

from langgraph_reminders._catalogue.config.loading import Layers
from langgraph_reminders._catalogue.config.text import parse_toml, read_config
from langgraph_reminders._tools.cli.common import UserError

APP = "langgraph-reminders"


def config_file() -> Path:
    return (_xdg("XDG_CONFIG_HOME") or platformdirs.user_config_path(APP, appauthor=False)) / "config.toml"


def default_database() -> Path:
    return (_xdg("XDG_DATA_HOME") or platformdirs.user_data_path(APP, appauthor=False)) / "chat.sqlite"


def _xdg(variable: str) -> Path | None:
    """platformdirs reads these on some systems only, and whoever sets one means it on any."""
    return Path(folder) / APP if os.path.isabs(folder := os.environ.get(variable, "")) else None


def remember_mode(mode: str) -> Path:
    """Set `reminder_mode` in the user's file, keeping the rest of it, and return the file's path.

    Raises:
        UserError: If the file can't be written or would not load afterwards. It is then left as it was.
    """
    path = config_file()
    try:
        exists = path.exists()
        text = _with_mode(read_config(path) if exists else "", mode, path)
        Layers().add(text, path)
        _replace(path.resolve(), text, newline="\r\n" if exists and b"\r" in path.read_bytes() else "\n")
    except ValueError as error:
        raise UserError(f"It could not be remembered. {error}") from None
    except OSError as error:
        raise UserError(f"It could not be remembered in {path}: {error.strerror or error}.") from None
    return path


def _with_mode(text: str, mode: str, path: Path) -> str:
    if "reminder_mode" not in parse_toml(text, path):
        # tomlkit would put a new key between the first table and the comment above it.
        text = tomlkit.dumps({"reminder_mode": mode}) + text
    document = tomlkit.parse(text)
    document["reminder_mode"] = mode
    if "periodic_reminder" in document and mode != "off":
        document["periodic_reminder"] = True
    return tomlkit.dumps(document)


def _replace(path: Path, text: str, newline: str) -> None:
    """Write beside the file and then rename, so that a full disk or a crash can't truncate it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_text(text, encoding="utf-8", newline=newline)
        if path.exists():
            path.open("ab").close()  # A rename would get past a file that its owner made read-only.
            shutil.copymode(path, draft)
        draft.replace(path)
