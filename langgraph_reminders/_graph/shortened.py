"""Keeping reminders in a request that `deepagents` has shortened.

It cuts the request inside the model call, after our step has run, and leaves the stored messages whole.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from langchain_core.messages import BaseMessage

from langgraph_reminders._core.reminder import Reminder, Style, has_limits
from langgraph_reminders._messages.fold import Note, fold, refold, unfold
from langgraph_reminders._messages.record import FOLD_KEY, record_of
from langgraph_reminders._messages.render import render


def is_summarised(sent: Sequence[BaseMessage], stored: Sequence[BaseMessage]) -> bool:
    """Return whether the request starts with a summary that the state doesn't have."""
    return _starts_with_summary(sent) and not _starts_with_summary(stored)


def _starts_with_summary(messages: Sequence[BaseMessage]) -> bool:
    return bool(messages) and messages[0].additional_kwargs.get("lc_source") == "summarization"


def is_standing_rule(one: Reminder) -> bool:
    """Return whether a reminder is a fixed text that belongs in every call, as `pinned` makes."""
    everywhere = repr(one.when) == "always()" and {"user", "steer"} <= set(one.targets)
    return isinstance(one.text, str) and one.skip_unchanged and everywhere and not has_limits(one)


def with_rules(sent: Sequence[BaseMessage], rules: Iterable[Reminder], style: Style) -> list[BaseMessage]:
    """Put the rules at the end of the summary. State shows a summary one call late, too late for our step."""
    summary, *rest = sent
    content, _ = fold(summary.content, [Note(render(str(one.text), one.style or style, one.name)) for one in rules])
    return [summary.model_copy(update={"content": content}), *rest]


def with_evicted_folds(sent: Sequence[Any], stored: Sequence[BaseMessage]) -> Sequence[Any]:
    """A huge user message is sent as a preview. Fold its reminders into that."""
    evicted = {one.id for one in sent if "lc_evicted_to" in one.additional_kwargs and FOLD_KEY in one.additional_kwargs}
    if not evicted:
        return sent
    whole = {one.id: one for one in stored if one.id in evicted}
    return [_refolded(one, whole[one.id]) if one.id in whole else one for one in sent]


def _refolded(preview: BaseMessage, whole: BaseMessage) -> BaseMessage:
    if preview.content == whole.content:
        return preview
    _, pieces = unfold(whole.content, record_of(whole.additional_kwargs) or {})
    return preview.model_copy(update={"content": refold(preview.content, pieces)})
