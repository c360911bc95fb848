"""What `deepagents` says only in its sentences, or keeps in private state."""

import re
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage

SUMMARY_KEY = "_summarization_event"
PINNED_SKILLS_KEY = "pinned_skills"
MEMORY_KEY = "memory_contents"
SUBAGENT_TOOL = "task"
EVICTED_FROM = 80_000
"""The characters from which a tool's result is moved to a file, by default."""
EVICTED = re.compile(r"Tool result too large")
DENIED = re.compile(r"Error: permission denied for (?:read|write) on ")
CANCELLED = re.compile(r"Tool call \S+ with id \S+ (?:did not complete|was cancelled)")

# What a read returns for an empty file, for one that was cut short, for a page that has more, and for all of it.
# They are anchored at the start, so that a file which merely mentions these words doesn't match.
EMPTY_READ = r"\A(\s*|(@@[^\n]*@@\n)?System reminder: File exists but has empty contents\s*)\Z"
TRUNCATED_READ = r"\A(\[Requested offset[^\n]*\n)?(\[Output was truncated|Tool result too large)"
MORE_PAGES = re.compile(r"@@ lines [^\n]*next offset")
WHOLE_FILE = re.compile(r"@@ lines 1-(\d+) of \1 @@")

_HARNESS_KEYS = frozenset({"lc_source", "deepagents_notification", "read_file_media_result"})


def summary_cutoff(event: object) -> int:
    """Return how many stored messages the summariser hides from the model, given its state key's value."""
    cutoff = event.get("cutoff_index") if isinstance(event, dict) else None
    return max(cutoff, 0) if type(cutoff) is int else 0


def is_summary(message: BaseMessage) -> bool:
    return message.additional_kwargs.get("lc_source") == "summarization"


def in_subagent(config: Mapping[str, Any]) -> bool:
    return bool(config.get("configurable", {}).get("ls_agent_type") == "subagent")


def pinned_skill(message: BaseMessage) -> object:
    pin = message.additional_kwargs.get("skill")
    return pin.get("name") if isinstance(pin, dict) else None


def is_from_harness(message: BaseMessage) -> bool:
    """Tell a summary, a notification, a file's media or a model profile's nudge from what the user wrote."""
    return not _HARNESS_KEYS.isdisjoint(message.additional_kwargs) or str(message.name).startswith("nemotron_")
