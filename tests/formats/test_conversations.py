"""A conversation that any release stored goes on as it would have under that release, through each adapter."""

import pytest
from langchain_core.messages import messages_to_dict

from langgraph_reminders import forget_latches, visible_messages
from tests.formats.programs import PROMPT, App, as_sent, load, releases_with
from tests.formats.write import declared, go_on, sequel

ADAPTERS = {
    "graph-nodes": lambda app: app.with_nodes(PROMPT),
    "graph-wrap": lambda app: app.wired(PROMPT),
    "graph-middleware": lambda app: app.as_agent(PROMPT),
    "bare_graph-nodes": lambda app: app.with_nodes(),
    "bare_graph-wrap": lambda app: app.wired(),
    "graph_with_rules-wrap": lambda app: app.wired(PROMPT),
    "bare_agent-middleware": lambda app: app.as_agent(),
    "adopted_agent-middleware": lambda app: app.as_agent(PROMPT),
    "agent_with_rules-middleware": lambda app: app.as_agent(PROMPT),
    "agent_with_rules-wrap": lambda app: app.wired(PROMPT),
}
RELEASES = releases_with("graph")


def opened(release, case):
    name = case.partition("-")[0]
    stored = load(release, name)
    return stored, ADAPTERS[case](App(declared(name, release), sequel(name, release), stored))


@pytest.mark.parametrize("case", ADAPTERS)
@pytest.mark.parametrize("release", RELEASES)
def test_a_conversation_goes_on(release, case):
    stored, app = opened(release, case)

    assert go_on(app) == stored["sequel"]

    earlier = stored["last_request"]
    assert as_sent(app.model.requests[0])[: len(earlier)] == earlier
    shown = stored["visible"]
    assert as_sent(visible_messages(app.messages))[: len(shown)] == shown


@pytest.mark.parametrize("release", RELEASES)
def test_old_text_is_hidden_in_the_dicts_of_a_server_too(release):
    stored, app = opened(release, "graph_with_rules-wrap")
    as_dicts = [message["data"] for message in messages_to_dict(app.messages)]
    assert [one["content"] for one in visible_messages(as_dicts)] == [content for _, content, _ in stored["visible"]]


@pytest.mark.parametrize("release", [release for release in RELEASES if release >= "0.2.0"])
def test_a_users_stored_latch_can_be_forgotten(release):
    _, app = opened(release, "graph-wrap")
    assert forget_latches(app.store, "kim@example.org") == 1
    assert "This reader is new." in go_on(app)["told"][-1]
