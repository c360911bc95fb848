"""What LangChain's middleware says only in its sentences, or keeps in private state."""

import json
import re
from collections.abc import Mapping
from typing import Any

EDITS_KEY = "hitl_edited_tool_calls"
REDACTION_MARK = re.compile(r"\[REDACTED_|_hash:|\[MASKED_|\*\*|\*\.\*")

_REJECTION = re.compile(r"User rejected the tool call for `[^`]*` with reason: (.*)", re.DOTALL)
_EDIT_OPENING = "Note: a human reviewer replaced this tool call"
_EDIT_NOTICE = re.compile(r"[^\n]{0,400}? Executed instead: (\S+) with arguments (.*)\.\s*(?:Tool response:\n?)?")


def reviewer_decision(metadata: Mapping[str, Any]) -> object:
    """Return `"reject"` or `"respond"`, for a result that a person wrote in the tool's place."""
    data = metadata.get("lc_data") if metadata.get("lc_source") == "hitl_interrupt_decision" else None
    return data.get("decision") if isinstance(data, dict) else None


def rejection_reason(text: str) -> str | None:
    return found[1] if (found := _REJECTION.match(text)) else None


def split_edit_notice(text: str) -> tuple[dict[str, Any] | None, str]:
    """Return the call that a reviewer put in the model's place, if the result names one, and the tool's own text."""
    if text.startswith(_EDIT_OPENING) and (notice := _EDIT_NOTICE.match(text)):
        try:
            return {"name": notice[1], "args": json.loads(notice[2])}, text[notice.end() :]
        except (ValueError, RecursionError):
            pass
    return None, text
