"""Tools that touch nothing, and a model that needs no key."""

import re
from itertools import takewhile
from pathlib import Path

from langchain_core.messages import BaseMessage, ToolCall
from langchain_core.tools import tool
from langgraph.types import interrupt

from langgraph_reminders import is_held, visible_messages
from langgraph_reminders.testing import ScriptedModel, call

SKILLS = Path(__file__).parent / "skills"
FILES = {
    "notes.txt": "Ship on Friday.",
    "empty.txt": "",
    **{str(path): path.read_text(encoding="utf-8") for path in SKILLS.glob("*/SKILL.md")},
}


@tool
def read_file(file_path: str) -> str:
    """Read a file."""
    return FILES.get(file_path, f"There is no {file_path}.")


@tool
def deploy() -> str:
    """Deploy the project, if the user approves."""
    return "Deployed." if interrupt("Deploy to production?") is True else "The user said no."


TOOLS = [read_file, deploy]


def scripted_model() -> ScriptedModel:
    """Obey "read FILE", "deploy" and "refund ORDER", then answer with the names of the turn's reminders."""

    def script(request: list[BaseMessage]) -> str | ToolCall:
        turn = list(takewhile(_is_in_this_turn, reversed(request)))[::-1]
        last = visible_messages(turn)[-1]
        if last.type == "human" and not any(map(is_held, turn)):
            if path := re.search(r"\bread (\S*\w)", last.text, re.IGNORECASE):
                return call("read_file", file_path=path[1])
            if "deploy" in last.text.lower():
                return call("deploy")
            if order := re.search(r"\brefund (\w+)", last.text, re.IGNORECASE):
                return call("refund", order_id=order[1])
        names = [name for message in turn for name in re.findall(r'<system-reminder name="(.+?)"', message.text)]
        result = f"The tool said {last.text!r}. " if last.type == "tool" else ""
        return f"{result}I was reminded of: {', '.join(names) or 'nothing'}."

    return ScriptedModel(script)


def _is_in_this_turn(message: BaseMessage) -> bool:
    return message.type in ("human", "tool") or bool(getattr(message, "tool_calls", None))
