"""What the provider gets: stored messages, made safe and valid to send."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from langgraph_reminders._messages.fold import (
    Content,
    Note,
    fold,
    refold,
    text_of,
    text_of_block,
    unfold,
    with_text,
)
from langgraph_reminders._messages.record import (
    FOLD_KEY,
    SOURCE,
    Record,
    as_message,
    is_human,
    parts_of,
    record_of,
    strings,
)
from langgraph_reminders._messages.render import SYSTEM_PROMPT_NOTE, TAG, defuse

Placement = Literal["user", "tool"]

# These refuse a user message after a tool result, or drop their reasoning when they get one.
_WANT_TOOL_PLACEMENT = (
    "mistral",
    "mixtral",
    "codestral",
    "devstral",
    "magistral",
    "ministral",
    "pixtral",
    "deepseek",
)


def placement_for(model: Any) -> Placement:
    """Go by the model's name as well as its class: these are often served through other providers."""
    model = getattr(model, "bound", model)
    clues = [type(model).__name__, *(getattr(model, key, "") for key in ("model", "model_name", "model_id"))]
    described = " ".join(clue.lower() for clue in clues if isinstance(clue, str))
    return "tool" if any(family in described for family in _WANT_TOOL_PLACEMENT) else "user"


@dataclass(frozen=True)
class Viewer:
    """Maps each message on its own, so a longer history gives a longer view with the same start.

    Attributes:
        scope: Whose view this is. Other scopes' reminders are left out.
        defuses: Whether to disarm tags that we did not write.
        trusted_tools: The tools whose results are never defused.
        shares: Tells another scope that runs in the same agent, and so stays in.
        without: The reminders to leave out, because the caller places them itself.
    """

    scope: str
    defuses: bool
    trusted_tools: frozenset[str]
    shares: Callable[[str], bool] = lambda scope: False
    without: frozenset[str] = frozenset()

    def view(self, messages: Iterable[Any], placement: Placement) -> list[BaseMessage]:
        shown: list[BaseMessage] = []
        for message in messages:
            # The exact types first: reading a field of a pydantic model is slow, and this runs on the whole history.
            if (kind := type(message)) is AIMessage:
                shown.append(message)
                continue
            if kind is not HumanMessage and kind is not ToolMessage:
                message = message if hasattr(message, "type") else as_message(message)
                if message.type not in ("human", "tool") and not is_human(message):
                    shown.append(message)
                    continue
            stored, metadata = message.content, message.additional_kwargs
            if isinstance(stored, str) and (self._is_plain_fold(stored, metadata) if metadata else "<" not in stored):
                shown.append(message)
                continue
            content = self._content(message, stored, metadata)
            if metadata.get("lc_source") == SOURCE:
                if not content:
                    continue
                # Never into an assistant message: that would put our words in the model's mouth.
                if placement == "tool" and shown and shown[-1].type in ("tool", "human"):
                    shown[-1] = _with_content(shown[-1], _append(shown[-1].content, text_of(content)))
                    continue
            shown.append(message if content is stored else _with_content(message, content))
        return shown

    def _is_plain_fold(self, content: str, metadata: dict[str, Any]) -> bool:
        """Return whether a text has our own tags in it and no other `<`, as a thread's folds mostly do."""
        if self.without:
            return False
        try:
            record = metadata[FOLD_KEY]
            brackets = content.count("<")
            for part in record["parts"]:
                if part["marker"] == "\n":  # A style without tags.
                    return False
                brackets -= 2  # One opens its tag, and one closes it.
            return brackets == 0 and bool(record["scope"] == self.scope)
        except (KeyError, TypeError):  # Another kind of metadata, or junk.
            return False

    def _content(self, message: BaseMessage, stored: Content, metadata: dict[str, Any]) -> Content:
        record = record_of(metadata)
        trusted = self.trusted_tools and message.type == "tool" and message.name in self.trusted_tools
        defuses = self.defuses and not trusted
        if record is None:
            return _defused(stored) if defuses else stored
        scope = record.get("scope", self.scope)
        foreign = scope != self.scope and not self.shares(str(scope))
        if not (foreign or self.without) and (
            not defuses or metadata.get("lc_source") == SOURCE or _has_only_our_tags(stored, record)
        ):
            return stored
        original, pieces = unfold(stored, record)
        safe = _defused(original) if defuses else original
        kept = [] if foreign else [one for one in pieces if self.without.isdisjoint(strings(one.part.get("names")))]
        return stored if safe is original and len(kept) == len(pieces) else refold(safe, kept)


def _has_only_our_tags(content: Content, record: Record) -> bool:
    """Count the tags, which is much quicker than taking the message apart."""
    ours, first, last = 0, 0, len(content)
    for part in parts_of(record):
        if not part.get("block"):
            ours += 0 if part.get("marker", "\n") == "\n" else 2
        elif part.get("side") == "before":
            first += 1
        else:
            last -= 1
    if isinstance(content, str):
        return len(TAG.findall(content)) == ours
    texts = [text_of_block(block) for block in content[first:last]]
    return None not in texts and len(TAG.findall("".join(filter(None, texts)))) == ours


def _defused(content: Content) -> Content:
    """Return the same object if there was nothing to defuse."""
    safe: Content = _defused_value(content)
    if isinstance(safe, list) and len(safe) > 1:
        texts = [text_of_block(block) for block in safe]
        if TAG.search("".join(filter(None, texts))):  # A tag that is split across blocks.
            pairs = zip(safe, texts, strict=True)
            return [with_text(block, text.replace("<", "&lt;")) if text else block for block, text in pairs]
    return content if safe == content else safe


def _defused_value(value: Any) -> Any:
    """Documents and search results keep their text at any depth, under keys that vary by provider."""
    if isinstance(value, str):
        return defuse(value)
    if isinstance(value, dict):
        return {key: _defused_value(item) for key, item in value.items()}
    return [_defused_value(item) for item in value] if isinstance(value, list) else value


def _append(content: Content, text: str) -> Content:
    # Existing blocks stay as they are: one may carry a cache marker.
    return fold(content, [Note(text, block=not isinstance(content, str))])[0]


def _with_content(message: BaseMessage, content: Content) -> BaseMessage:
    return message.model_copy(update={"content": content})


def with_note(system: str | SystemMessage | None) -> SystemMessage:
    """Return the system prompt with `SYSTEM_PROMPT_NOTE` after it, once."""
    if not isinstance(system, SystemMessage):
        system = SystemMessage(system or "")
    if SYSTEM_PROMPT_NOTE in text_of(system.content):
        return system
    return system.model_copy(update={"content": _append(system.content, SYSTEM_PROMPT_NOTE)})
