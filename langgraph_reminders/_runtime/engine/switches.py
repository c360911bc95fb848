"""What one run may turn off or change. A client can set these, so none of them carries text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from langgraph_reminders._runtime.engine.events import logger
from langgraph_reminders._runtime.words.details import Mode


@dataclass(frozen=True)
class Switches:
    enabled: bool = True
    muted: frozenset[str] = frozenset()
    mode: Mode | None = None

    def silences(self, key: str) -> bool:
        """A derived name such as `date:Asia/Tokyo` also answers to `date`."""
        return not self.enabled or key in self.muted or key.partition(":")[0] in self.muted


def read_switches(given: Any) -> Switches:
    """Keep what is sound. The rest is logged and ignored: a client's mistake must not fail the run."""
    values = given if isinstance(given, Mapping) else getattr(given, "__dict__", {"the value": given})
    sound: dict[str, Any] = {}
    for key, value in values.items():
        if key == "enabled" and isinstance(value, bool):
            sound["enabled"] = value
        elif key == "mode" and isinstance(value, str) and value.lower() in get_args(Mode):
            sound["mode"] = value.lower()
        elif key == "mute" and isinstance(value, str | list | tuple | set | frozenset):
            sound["muted"] = frozenset([value] if isinstance(value, str) else map(str, value))
        elif value is not None:
            logger.warning(
                "Ignoring %.40r = %.80r in this run's `reminders` switches. They are `enabled` (true or false), "
                "`mute` (a list of names) and `mode` (%s).",
                key,
                value,
                ", ".join(get_args(Mode)),
            )
    return Switches(**sound)
