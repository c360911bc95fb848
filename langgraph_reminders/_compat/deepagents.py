"""What `deepagents` says only in its sentences, or keeps in private state."""

import re

from langchain_core.messages import BaseMessage

SUMMARY_KEY = "_summarization_event"
FILES_KEY, SUBAGENT_TOOL = "files", "task"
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


def file_versions(files: object) -> object:
    """Return what changes whenever a file that is kept in state does, without reading the files if it can."""
    if not isinstance(files, dict):
        return files or {}
    return {path: (isinstance(file, dict) and file.get("modified_at")) or file for path, file in files.items()}


def is_from_harness(message: BaseMessage) -> bool:
    """Tell a summary, a notification or a file's media from a message that the user wrote."""
    return not _HARNESS_KEYS.isdisjoint(message.additional_kwargs)
