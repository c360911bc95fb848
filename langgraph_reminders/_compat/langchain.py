"""What LangChain's middleware says only in its sentences, or keeps in private state."""

import json
import re
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage

EDITS_KEY = "hitl_edited_tool_calls"
REDACTION_MARK = re.compile(r"\[REDACTED_|_hash:|\[MASKED_|\*\*|\*\.\*")

# What the call limit and auto mode say of a call that they refuse, and the limit of the others in its batch.
DENIED = re.compile(r"Tool call limit exceeded\. Do not |The tool call `[^`]*` was blocked because it was classified")
CANCELLED = re.compile(r"Execution stopped before this tool call could run")

_REJECTION = re.compile(r"User rejected the tool call for `[^`]*` with reason: (.*)", re.DOTALL)
_EDIT_OPENING = "Note: a human reviewer replaced this tool call"
_EDIT_NOTICE = re.compile(
    r"(?s:.{0,2000}?) Executed instead: (\S+) with arguments (.*)\.(?:\s*Tool response:\n?|\s*\Z)"
)


def reviewer_decision(metadata: Mapping[str, Any]) -> object:
    """Return `"reject"` or `"respond"`, for a result that a person wrote in the tool's place."""
    data = metadata.get("lc_data") if metadata.get("lc_source") == "hitl_interrupt_decision" else None
    return data.get("decision") if isinstance(data, dict) else None


def reviewer_metadata(decision: str) -> dict[str, Any]:
    return {"lc_source": "hitl_interrupt_decision", "lc_data": {"decision": decision}}


def rejection_reason(text: str) -> str | None:
    return found[1] if (found := _REJECTION.match(text)) else None


def split_edit_notice(text: str, *, is_reviewed: bool) -> tuple[dict[str, Any] | None, str]:
    """Return the call that a reviewer put in the model's place, if the result names one, and the tool's own text.

    An application can word the notice's opening itself. Where it has no reviewer, only the default one is believed.
    """
    if (is_reviewed or text.startswith(_EDIT_OPENING)) and (notice := _EDIT_NOTICE.match(text)):
        try:
            return {"name": notice[1], "args": json.loads(notice[2])}, text[notice.end() :]
        except (ValueError, RecursionError):
            pass
    return None, text


def is_cleared(result: BaseMessage) -> bool:
    """Return whether context editing has put a placeholder in the place of a tool's result."""
    mark = result.response_metadata.get("context_editing")
    return isinstance(mark, dict) and bool(mark.get("cleared"))
