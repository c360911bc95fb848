"""The three message channels. Two of them are newer than the oldest LangGraph that we support."""

from typing import Annotated, TypedDict

import pytest
from deepagents._messages_reducer import _messages_delta_reducer
from langgraph.channels import DeltaChannel
from langgraph.channels.transcript import TranscriptChannel
from langgraph.graph import add_messages

from langgraph_reminders import merge_reminders, reminder, visible_messages, visible_stream
from langgraph_reminders.predicates import always, once
from langgraph_reminders.testing import call
from tests.support import Chat, assert_prefixes, follow, notes


@pytest.mark.parametrize("message", ["hi", {"role": "user", "content": "hi"}], ids=["string", "dict"])
@pytest.mark.parametrize(
    "channel",
    [add_messages, DeltaChannel(_messages_delta_reducer), TranscriptChannel],
    ids=["add", "delta", "transcript"],
)
def test_each_channel_folds_appends_and_reloads(channel, message):
    class State(TypedDict):
        messages: Annotated[list, channel]
        reminders: Annotated[dict, merge_reminders]

    where = reminder(lambda ctx: f"{ctx.turn}.{ctx.step}", target=("user", "steer"), when=always())
    chat = Chat(
        [reminder("welcome", when=once("id")), where], follow([call("echo")]), graph={"schema": State}, strict=True
    )
    chat.say(message)
    chat.restart()
    modes = ["updates", "messages", "values"]
    streamed = list(chat.graph.stream({"messages": [message]}, chat.config, stream_mode=modes, version="v2"))
    assert notes(chat.last_request) == ["welcome", "1.1", "1.2", "2.1", "2.2"]
    assert [one.type for one in visible_messages(chat.state["messages"])] == ["human", "ai", "tool", "ai"] * 2
    assert_prefixes(chat.model.requests)
    assert "system-reminder" not in repr([one for one in streamed if one["type"] == "messages"])
    assert "system-reminder" not in repr(list(visible_stream(streamed)))
