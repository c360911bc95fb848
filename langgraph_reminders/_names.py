"""Writing a tool's name into a prompt."""

from html import escape


def tool_name(name: str) -> str:
    """A model can call a tool by any name it makes up, so a name is text like any other."""
    return f"`{escape(' '.join(name[:80].replace('`', ' ').split()), quote=False)}`"
