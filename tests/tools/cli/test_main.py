"""What every command shares."""

import os
import subprocess
import sys
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from langgraph_reminders._tools.cli import app
from langgraph_reminders._tools.cli.common import UserError, load_model, plain


def test_the_module_runs_as_the_command():
    done = subprocess.run([sys.executable, "-m", "langgraph_reminders", "--version"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"langgraph-reminders {version('langgraph-reminders')}\n")


@pytest.mark.parametrize("command", ["demo", "check", "replay", "chat"])
def test_each_command_is_listed_and_has_help(command):
    assert f"\n  {command} " in CliRunner().invoke(app, ["--help"]).stdout
    assert CliRunner().invoke(app, [command, "--help"]).exit_code == 0


def test_a_mistake_is_one_line_on_stderr():
    result = CliRunner().invoke(app, ["demo", "--model", "[/gpt]"])
    assert (result.exit_code, result.stdout) == (1, "")
    assert (
        result.stderr == "Error: A model is written provider:name, such as anthropic:claude-haiku-4-5, not '[/gpt]'.\n"
    )


def test_plain_text_keeps_its_lines_and_loses_its_powers():
    assert plain("[b]a\r\n\tb\x1b]0;title\x07\x9b").plain == "[b]a\n\tb\\x1b]0;title\\x07\\x9b"


def test_a_model_loads_with_a_colon_in_its_name(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    assert load_model("openai:ft:gpt:mine").model_name == "ft:gpt:mine"


@pytest.mark.parametrize(
    ("name", "missing_module", "fix"),
    [
        ("anthropic:claude", "langchain.chat_models", "pip install langchain "),
        ("ollama:llama", "langchain_ollama", "pip install langchain-ollama"),
        ("anthropc:claude", None, "Supported model providers are: anthropic"),
        ("anthropic:claude", None, "Set ANTHROPIC_API_KEY"),
        ("openai:gpt", None, "OPENAI_API_KEY"),
        ("google_genai:gemini", None, "set GOOGLE_API_KEY"),
    ],
)
def test_a_model_that_cannot_load_names_the_fix(name, missing_module, fix, monkeypatch):
    for variable in [key for key in os.environ if key.startswith(("ANTHROPIC", "OPENAI", "GOOGLE", "GEMINI"))]:
        monkeypatch.delenv(variable)
    if missing_module:
        monkeypatch.setitem(sys.modules, missing_module, None)
    with pytest.raises(UserError, match=fix):
        load_model(name)
