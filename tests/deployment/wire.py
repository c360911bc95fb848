"""Each provider's wire format: how it answers, and how to read what it was sent."""

import json
from abc import ABC, abstractmethod
from itertools import pairwise
from typing import Literal, NamedTuple
from uuid import uuid4

REDACTED = "gIGCg4SF"  # As bytes, which is how Bedrock's client keeps it, this is no UTF-8.


class Item(NamedTuple):
    """One piece of a request. A call and its result have the same `link`."""

    kind: Literal["system", "user", "assistant", "call", "result"]
    text: str = ""
    link: str | None = None


class Api(ABC):
    history = "messages"
    """The key of the conversation in a request."""

    @abstractmethod
    def reply(self, text, calls):
        """Return a response with a text or, if that is `None`, with calls given as (id, name, arguments)."""

    def reasoned(self, reply, signature):
        """Put reasoning before a reply, with a base64 `signature` that the provider wants back, if it has such."""
        return reply

    @abstractmethod
    def read(self, entry):
        """Yield the items in one entry of the conversation."""

    def items(self, body):
        return [item for entry in json.loads(body)[self.history] for item in self.read(entry)]

    def objection(self, body):
        """Return why the provider would refuse a request. All want each call's result before anything else."""
        owed = []
        for item in self.items(body):
            if item.kind == "call":
                owed.append(item.link)
            elif item.kind == "result" and item.link in owed:
                owed.remove(item.link)
            elif owed or item.kind == "result":
                return "A call is not followed by its result."
        return owed and "A call has no result."


def _text(content):
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content or ())


class Chat(Api):
    """OpenAI's chat completions, which Mistral and DeepSeek follow."""

    def reply(self, text, calls):
        message = {"role": "assistant", "content": text or ""}
        if calls:
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
                for id, name, args in calls
            ]
        return {
            "model": "mock",
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }

    def read(self, entry):
        if entry.get("tool_calls"):
            yield from (Item("call", call["function"]["arguments"], call["id"]) for call in entry["tool_calls"])
        elif entry["role"] == "tool":
            yield Item("result", _text(entry["content"]), entry["tool_call_id"])
        else:
            yield Item(entry["role"], _text(entry["content"]))


class Mistral(Chat):
    """With the stricter rule of mistral-common 1.5.4."""

    def objection(self, body):
        is_refused = ("result", "user") in pairwise(item.kind for item in self.items(body))
        return "Unexpected role 'user' after role 'tool'." if is_refused else super().objection(body)


class Responses(Api):
    history = "input"

    def reply(self, text, calls):
        output = [
            {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": json.dumps(args)}
            for id, name, args in calls
        ]
        if text:
            content = [{"type": "output_text", "text": text, "annotations": []}]
            output.append({"type": "message", "id": f"msg_{text}", "role": "assistant", "content": content})
        return {"id": f"resp_{output[0]['id']}", "object": "response", "model": "mock", "output": output}

    def reasoned(self, reply, signature):
        summary = [{"type": "summary_text", "text": "Hm."}]
        thought = {"type": "reasoning", "id": f"rs_{reply['id']}", "summary": summary, "encrypted_content": signature}
        return {**reply, "output": [thought, *reply["output"]]}

    def read(self, entry):
        if entry.get("type") == "reasoning":
            return
        if entry.get("type") == "function_call":
            yield Item("call", entry["arguments"], entry["call_id"])
        elif entry.get("type") == "function_call_output":
            yield Item("result", _text(entry["output"]), entry["call_id"])
        else:
            yield Item(entry["role"], _text(entry["content"]))


class Anthropic(Api):
    def reply(self, text, calls):
        uses = [{"type": "tool_use", "id": id, "name": name, "input": args} for id, name, args in calls]
        return {
            "id": f"msg_{uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": "mock",
            "content": uses or [{"type": "text", "text": text}],
            "stop_reason": "tool_use" if calls else "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }

    def reasoned(self, reply, signature):
        thoughts = [
            {"type": "thinking", "thinking": "Hm.", "signature": signature},
            {"type": "redacted_thinking", "data": REDACTED},
        ]
        return {**reply, "content": [*thoughts, *reply["content"]]}

    def read(self, entry):
        content = entry["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "tool_use":
                yield Item("call", json.dumps(block["input"]), block["id"])
            elif block["type"] == "tool_result":
                yield Item("result", _text(block["content"]), block["tool_use_id"])
            elif block["type"] == "text":
                yield Item(entry["role"], block["text"])

    def objection(self, body):
        """Nothing but results may follow while a tool of Anthropic's own is unfinished."""
        unfinished = set()
        for entry in json.loads(body)["messages"]:
            for block in [{"type": "text"}] if isinstance(entry["content"], str) else entry["content"]:
                if block["type"] == "server_tool_use":
                    unfinished.add(block["id"])
                unfinished.discard(block.get("tool_use_id"))
                if unfinished and entry["role"] == "user" and block["type"] != "tool_result":
                    return "Only tool results may follow while a server tool call is open."
        return super().objection(body)


def streamed(reply):
    """Yield the events in which Anthropic would stream a reply."""
    yield {"type": "message_start", "message": {**reply, "content": [], "stop_reason": None}}
    for index, block in enumerate(reply["content"]):
        start = block
        delta = None
        if "text" in block:
            start = {**block, "text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        elif "input" in block:
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        elif "thinking" in block:
            start = {**block, "thinking": "", "signature": ""}
            delta = {"type": "thinking_delta", "thinking": block["thinking"]}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        if delta:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        if "thinking" in block:
            signed = {"type": "signature_delta", "signature": block["signature"]}
            yield {"type": "content_block_delta", "index": index, "delta": signed}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": reply["usage"]}
    yield {"type": "message_stop"}


class Converse(Api):
    def reply(self, text, calls):
        uses = [{"toolUse": {"toolUseId": id, "name": name, "input": args}} for id, name, args in calls]
        return {
            "output": {"message": {"role": "assistant", "content": uses or [{"text": text}]}},
            "stopReason": "tool_use" if calls else "end_turn",
            "usage": {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2},
            "metrics": {"latencyMs": 1},
        }

    def reasoned(self, reply, signature):
        thoughts = [{"reasoningText": {"text": "Hm.", "signature": signature}}, {"redactedContent": REDACTED}]
        reply["output"]["message"]["content"][:0] = [{"reasoningContent": thought} for thought in thoughts]
        return reply

    def read(self, entry):
        for block in entry["content"]:
            if use := block.get("toolUse"):
                yield Item("call", json.dumps(use["input"]), use["toolUseId"])
            elif result := block.get("toolResult"):
                yield Item("result", _text(result["content"]), result["toolUseId"])
            elif "reasoningContent" not in block:
                yield Item(entry["role"], block["text"])


class Gemini(Api):
    history = "contents"

    def reply(self, text, calls):
        parts = [{"functionCall": {"name": name, "args": args}} for _, name, args in calls] or [{"text": text}]
        if calls:  # Without one, the client adds a stand-in until the next user message, and so rewrites history.
            parts[0]["thoughtSignature"] = "c2lnbmVk"
        return {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}

    def reasoned(self, reply, signature):
        parts = reply["candidates"][0]["content"]["parts"]
        parts[0]["thoughtSignature"] = signature
        parts.insert(0, {"text": "Hm.", "thought": True})
        return reply

    def read(self, entry):
        for part in entry["parts"]:
            if call := part.get("functionCall"):
                yield Item("call", json.dumps(call.get("args")), call["name"])
            elif result := part.get("functionResponse"):
                yield Item("result", "\n".join(map(str, result["response"].values())), result["name"])
            elif not part.get("thought"):
                yield Item("assistant" if entry["role"] == "model" else "user", part["text"])
