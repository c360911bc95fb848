"""All that reads format 1, which the releases up to 0.3.0 stored. `docs/formats.md` says what changed.

It works on plain data and names format 1's keys itself, so that nothing else has to keep them.
"""

import json
import struct
from base64 import b64decode
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from langchain_core.messages import BaseMessage, HumanMessage

from langgraph_reminders._compat.checkpoints import StoredTasks, with_migration
from langgraph_reminders._support.fingerprint import fingerprint

T = TypeVar("T")

# The ledger

_PARTS = {
    "cursor": ("seen", "head", "trail", "calls", "sent", "thread_id"),
    "counts": (
        *("messages", "turn", "turn_steps", "batches", "answers", "continued"),
        *("usage", "cached", "context_tokens", "tallies", "replies", "model"),
    ),
    "user": (
        *("first_request", "request", "request_at", "previous_request", "previous_request_at"),
        *("language", "time_zone"),
    ),
    "boundary": ("handled_turn", "handled_at", "notices", "warned"),
    "verdicts": ("expected", "judged", "passing"),
}


def upgraded_ledger(stored: Any) -> Any:
    """Return a ledger of format 1 in format 2, and anything else as it is. This never raises."""
    if not (isinstance(stored, dict) and stored.get("version") == 1 and isinstance(stored.get("scopes"), dict)):
        return stored
    return {**stored, "version": 2, "scopes": {name: _section(old) for name, old in stored["scopes"].items()}}


def _section(old: Any) -> Any:
    try:
        new: dict[str, Any] = {
            part: {name: old[name] for name in names if name in old} for part, names in _PARTS.items()
        }
        new |= {name: old[name] for name in ("seq", "adopted", "entries", "memory") if name in old}
        new["began_with_view"] = True
        new["cursor"]["left_out"] = old.get("cutoff", 0)
        new["boundary"] |= {"kind": old["boundary"], "handled": _handled(old), "deferred": _waiting_texts(old)}
        new["calls"] = {
            "questions": {call: question for call, question in old.get("cleared", {}).items() if question},
            "approved": {call: False for call, question in old.get("cleared", {}).items() if not question},
            "open": {
                hold["tool"]: [hold["name"], hold.get("call_id", "")] for hold in old.get("holds", ()) if hold["open"]
            },
        }
        new["tables"] = {name: _table(text) for name, text in old.get("tables", {}).items()}
        if old.get("undo") and old["request"]:
            new["undo"] = [{**old["undo"], "place": old["request"]["place"], "turn": old["turn"]}]
    except (KeyError, TypeError, ValueError, AttributeError):
        return None  # It reads as damaged, so its latches are kept and the rest is counted again.
    return new


def _handled(old: dict[str, Any]) -> str:
    if not old["handled"]:
        return ""
    return "stored" if old.get("undo") else "quiet"


def _waiting_texts(old: dict[str, Any]) -> list[Any]:
    """An agent kept the texts for its coming request beside the standing ones, which are now read from the request."""
    waiting = list(old.get("deferred", ()))
    for entry in old.get("standing", ()):
        if "unless" not in entry:
            text = "".join(passage["text"] for passage in entry["passages"])
            item = {"key": entry["key"], "target": entry["target"], "text": text, "once_ids": entry.get("once_ids", [])}
            waiting.append(item | ({"memory": entry["memory"]} if "memory" in entry else {}))
    return waiting


def _table(text: str) -> dict[str, Any]:
    """A table was one string, with a line for each row, and a blank first row if some had been dropped."""
    lines = text.removeprefix("\t\n")
    pairs = (line.split("\t", 1) for line in lines.split("\n") if line)
    rows = {json.loads(f'"{key}"'): json.loads(value) for key, value in pairs}
    return {"rows": rows, "size": len(lines), "partial": lines != text}


# Graphs that had stopped at a node of ours


def resume_at_former_nodes(builder: Any, state_key: str, models: Sequence[str], tools: Sequence[str]) -> None:
    """Let the compiled graph go on with a thread that stopped at `pre_model` or `post_model`, which it no longer has.

    LangGraph would run nothing for such a thread, and drop a person's decision without a word.
    """
    if not isinstance(builder.compile, _Compiler):
        builder.compile = _Compiler(builder.compile, [])
    builder.compile.loops.extend(_Loop(state_key, model, tools) for model in models)


class _Loop(NamedTuple):
    state_key: str
    model: str
    tools: Sequence[str]


@dataclass
class _Compiler:
    compile: Callable[..., Any]
    loops: list[_Loop]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return with_migration(self.compile(*args, **kwargs), self._migrate)

    def _migrate(self, stored: StoredTasks) -> None:
        for node, is_sent in stored.due_at_missing_nodes():
            loops = [loop for loop in self.loops if _was_ours(node, is_sent, loop, stored.value(loop.state_key))]
            named = [loop for loop in loops if node in (f"pre_{loop.model}", f"post_{loop.model}")]
            candidates = named or loops
            if len(candidates) == 1:
                _resume(stored, candidates[0], node, is_question=is_sent)
            elif candidates:
                stored.stand_in(node, like=candidates[0].model, run=partial(_refuse, node))
        stored.forget_stand_ins()


def _was_ours(node: str, is_sent: bool, loop: _Loop, ledger: Any) -> bool:
    """Users named our nodes as they liked, so go by the ledger. Before a thread's first step there is none."""
    if not ledger:
        return node == f"pre_{loop.model}"
    if _read(ledger, "version") != 1:
        return False
    sections = _read(upgraded_ledger(ledger), "scopes") or {}
    return not is_sent or any(_read(section, "calls", "questions") for section in sections.values())


def _resume(stored: StoredTasks, loop: _Loop, node: str, *, is_question: bool) -> None:
    """`route` sent a batch to `post_model` only to put a question. Every other step came by an edge."""
    tools = stored.sole_successor(loop.model, among=loop.tools)
    if is_question and tools:  # The question is asked there now. Under its old name, it takes its decision.
        stored.stand_in(node, like=tools)
    elif not is_question and stored.ran_last(among=[loop.model, *loop.tools]) != loop.model:
        stored.move(node, to=loop.model)
    elif stored.has_edges(loop.model):
        # The model has replied. Its edges may lead through the application's own approval, which must not be skipped.
        stored.stand_in(node, like=loop.model, run=lambda _: None)
    else:
        stored.stand_in(node, like=loop.model, run=partial(_refuse, node))


def _refuse(node: str, state: object) -> None:
    raise ValueError(
        f"This thread stopped under an earlier release at {node!r}, a node that the graph no longer has. No waiting "
        "call has run. Send a new message, or say where to go on, with graph.update_state(config, Command(goto=...), "
        "as_node=...) and graph.invoke(None, config)."
    )


# Config files


def upgraded_config(document: dict[str, Any]) -> dict[str, Any]:
    """Return a TOML document without the prebuilt reminder and the option that only asked for today's defaults."""
    tables = document.get("prebuilt")
    if not isinstance(tables, list | dict):
        return document
    kept = []
    for table in tables if isinstance(tables, list) else [tables]:
        use = table.get("use") if isinstance(table, dict) else None
        if use == "pinned":
            table = {key: value for key, value in table.items() if key != "supersede"}
        if use != "no_echo":
            kept.append(table)
    return {**document, "prebuilt": kept}


# Latches


def was_spent_by(has_fired: bool, is_latched: bool) -> bool:
    """A tenant's `once` id was latched as it is, among the application's. Every reminder that fired had an entry."""
    return has_fired and is_latched


def earlier_shared_id(id: str, key: str) -> str:
    """A `once(per=)` latch had the user's key in its id, as it is."""
    return "per:" + json.dumps([id, key])


# The inbox


def earlier_inbox(namespace: Sequence[str], thread_id: str) -> tuple[str, ...]:
    """An event's address had its labels spelt out, with the dots escaped that stores refuse."""
    labels = (*namespace, "inbox", thread_id, "events")
    return tuple(label.replace("~", "~0").replace(".", "~1") for label in labels)


# The prebuilt reminders' memory. In 0.1.0 and 0.2.0, a list was one string of fingerprints.

_KEY_LENGTH = 8
_KNOWN_KEYS = 200


def move_to_table(table: Any, rows: MutableMapping[str, Any], memory: dict[str, Any]) -> bool:
    """Move what a reminder remembered into a table that it uses now. Return whether that covers the whole thread."""
    match table.name.partition(":")[0]:
        case "known":
            keys = _take_counts(memory, "known")
            rows.update(dict.fromkeys(keys, 0))
            memory.pop("due", None)
            memory.pop("missed", None)
            return 0 < len(keys) < _KNOWN_KEYS or bool(keys and "prepared" in memory)
        case "streaks":
            for mark in [mark for mark, attempts in memory.items() if isinstance(attempts, int)]:
                key = mark[:_KEY_LENGTH]
                rows[key] = [memory.pop(mark), None, *rows.get(key, ())[2:]]
        case "failures":
            rows.update({key: max(count, rows.get(key, 0)) for key, count in _take_counts(memory, "recent").items()})
        case "counts":
            if "recent" in memory:
                rows.clear()
                rows.update({key: min(count, table.limit - 1) for key, count in _take_counts(memory, "recent").items()})
            if memory.pop("warned", False):
                rows["warned"] = 1
    return False


def _take_counts(memory: dict[str, Any], field: str) -> Counter[str]:
    return Counter(mark[:_KEY_LENGTH] for mark in memory.pop(field, "").split())


def was_prepared(memory: Mapping[str, Any], value: object) -> bool:
    """Ask the Bloom filter in which `requires_prior` held its keys past 200. They can't be listed, so it stays."""
    if "prepared" not in memory:
        return False
    bits = b64decode(memory["prepared"])
    digest = blake2b(fingerprint(value).encode(), digest_size=12).digest()
    return all(bits[place // 8] >> place % 8 & 1 for place in struct.unpack(">6H", digest))


def upgrade_recalled(memory: dict[str, Any]) -> None:
    """`recall_requests` noted where its messages stood, and not which of them a summary had taken."""
    if "kept" in memory and "summarised" not in memory:
        memory["summarised"] = len(memory["kept"]) if memory.get("cut") else 0
        for field in "places", "latest", "after_first_answer":
            memory.pop(field, None)


def take_touched(memory: dict[str, Any]) -> list[str]:
    """Remove the rules that `rule_files` had noted for its coming boundary."""
    return list(memory.pop("touched", ()))


# Messages, as objects or as the dicts of the server's SDK


def _read(source: Any, *path: str) -> Any:
    for key in path:
        source = source.get(key) if isinstance(source, Mapping) else getattr(source, key, None)
    return source


def carried_by(reply: BaseMessage) -> list[BaseMessage]:
    """Return the reminders that were added to a request inside the model's node, which its reply then carried."""
    ahead = _read(reply.additional_kwargs, "langgraph_reminders", "ahead") if reply.type == "ai" else None
    return [
        HumanMessage(
            item["content"], id=item["id"], additional_kwargs={"lc_source": "reminder", "lc_data": item["record"]}
        )
        for item in (ahead if isinstance(ahead, list) else ())
        if all(isinstance(_read(item, key), kind) for key, kind in (("id", str), ("content", str), ("record", dict)))
    ]


def earlier_hold(key: str, reply: BaseMessage | None, call_id: str) -> str:
    """A hold named its call by the arguments as the model wrote them, without the tool's defaults and types."""
    calls = _read(reply, "tool_calls") or ()
    return next((fingerprint(key, call["name"], call["args"]) for call in calls if call["id"] == call_id), "")


def withdraws(message: object) -> bool:
    """Return whether a stored reminder withdraws the answer before it."""
    is_reminder = _read(message, "additional_kwargs", "lc_source") == "reminder"
    return is_reminder and _read(message, "additional_kwargs", "lc_data", "withdraws") is True


def without_taken_back(messages: Iterable[T]) -> list[T]:
    """Drop the withdrawn answers and the held calls, which were stored among the messages."""
    kept: list[Any] = []
    held: list[object] = []  # The ids of the held results that follow the message at hand.
    for message, after in reversed(list(pairwise([*messages, None]))):
        if _read(message, "additional_kwargs", "langgraph_reminders_held") is True:
            held.append(_read(message, "tool_call_id") or None)
        elif held and (_read(message, "tool_calls") or _read(message, "invalid_tool_calls")):
            rest = _without_calls(message, held)
            if _read(rest, "tool_calls"):  # Such as a structured answer, which had its result already.
                kept.append(rest)
            held = []
        elif not (withdraws(after) and (_read(message, "type") == "ai" or _read(message, "role") == "assistant")):
            kept.append(message)
    return kept[::-1]


def _without_calls(message: Any, ids: list[object]) -> Any:
    changes: dict[str, Any] = {}
    for field in "tool_calls", "invalid_tool_calls":
        if calls := _read(message, field):
            changes[field] = [call for call in calls if (_read(call, "id") or None) not in ids]
    if isinstance(blocks := _read(message, "content"), list):  # Some providers repeat each call as a block.
        named = list(filter(None, ids))
        changes["content"] = [one for one in blocks if (_read(one, "call_id") or _read(one, "id")) not in named]
    return message.model_copy(update=changes) if isinstance(message, BaseMessage) else {**message, **changes}
