"""The inbox on a server whose users can read and write the whole store."""

from types import SimpleNamespace

import pytest
from langgraph.store.memory import InMemoryStore

from langgraph_reminders import Reminders, authenticated_user
from langgraph_reminders.prebuilt import inbox_reminder, notify
from tests.prebuilt.test_inbox import drain
from tests.support import Chat

SECRET = "known only to the application"


@pytest.fixture
def store():
    return InMemoryStore()


def served(inbox, store, user="ada@example.com", **options):
    """A chat as LangGraph Server runs it. Its `errors` are the messages of its error events."""
    errors = []
    chat = Chat(inbox, graph={"store": store}, on_event=lambda e: e.error and errors.append(str(e.error)), **options)
    chat.config["configurable"] |= {"graph_id": "g", "langgraph_auth_user": user and SimpleNamespace(identity=user)}
    chat.errors = errors
    return chat


@pytest.mark.parametrize("is_async", [False, True])
def test_only_signed_events_are_delivered_and_the_others_are_reported(store, is_async):
    notify(store, "t", "unsigned")
    notify(store, "t", "another secret", secret="a guess")
    notify(store, "t", "signed\0", secret=SECRET)
    chat = served(inbox_reminder(secret=SECRET), store, is_async=is_async)
    assert drain(chat, 1) == [["signed\ufffd"]]
    assert [error[:25] for error in chat.errors] == ["2 of this thread's events"]
    assert SECRET not in str([store.search(()), chat.state])


@pytest.mark.parametrize("change", [{"text": "Pay Eve."}, {"text": None}, {"signature": "é"}, {"signature": [1]}])
def test_an_edited_event_is_not_delivered(store, change):
    notify(store, "t", "Pay Bob.", secret=SECRET)
    [item] = store.search(())
    store.put(item.namespace, item.key, item.value | change)
    chat = served(inbox_reminder(secret=SECRET), store)
    assert drain(chat, 1) == [[]]
    assert "lack the inbox's signature" in chat.errors[0]


@pytest.mark.parametrize(("thread", "namespace"), [("other", ("shop",)), ("t", ("bank",))])
def test_a_signed_event_is_worthless_in_another_thread_or_namespace(store, thread, namespace):
    elsewhere = InMemoryStore()
    notify(elsewhere, thread, "copied", namespace=namespace, secret=SECRET)
    notify(store, "t", "its own", namespace=("shop",), secret=SECRET)
    [copied], [own] = elsewhere.search(()), store.search(())
    store.put(own.namespace, copied.key, copied.value)
    assert drain(served(inbox_reminder(("shop",), secret=SECRET), store), 1) == [["its own"]]


@pytest.mark.parametrize("later_events", [0, 30, 200])
def test_a_delivered_event_that_is_put_back_is_not_delivered_again(store, later_events):
    chat = served(inbox_reminder(secret=SECRET), store)
    notify(store, "t", "Paid.", secret=SECRET)
    [item] = store.search(())
    assert drain(chat, 1) == [["Paid."]]
    store.delete(item.namespace, item.key)
    for number in range(later_events):
        notify(store, "t", str(number), secret=SECRET)
    assert sum(map(len, drain(chat, 5))) == later_events
    for key in (item.key, f"9{item.key}"):
        store.put(item.namespace, key, item.value)
    notify(store, "t", "New.", secret=SECRET)
    assert drain(chat, 2) == [["New."], []]


@pytest.mark.parametrize("user", ["ada", None], ids=["a user's run", "the server's own run"])
def test_without_a_secret_it_refuses_to_run_and_loses_nothing(store, monkeypatch, user):
    if user is None:
        monkeypatch.setenv("LANGGRAPH_AUTH", '{"path": "auth.py:auth"}')
    notify(store, "t", "Saved.", secret=SECRET)
    chat = served(inbox_reminder(), store, user)
    assert drain(chat, 1) == [[]]
    assert "needs a secret" in chat.errors[0]
    chat.restart(Reminders(inbox_reminder(secret=SECRET)))
    assert drain(chat, 1) == [["Saved."]]


def test_a_server_without_users_needs_no_secret(store):
    notify(store, "t", "Saved.")
    assert drain(served(inbox_reminder(), store, user=None), 1) == [["Saved."]]


def test_the_store_names_no_user_and_no_thread(store):
    notify(store, "chat-of-ada", "Saved.", namespace=("ada@example.com",), secret=SECRET)
    inbox = inbox_reminder(lambda ctx: (authenticated_user(ctx),), secret=SECRET)
    assert drain(served(inbox, store, thread="chat-of-ada"), 1) == [["Saved."]]
    [item] = store.search(())
    assert not any(name in str(item) for name in ("ada@", "of-ada"))


def test_an_earlier_releases_events_come_in_order_with_new_ones_and_are_cleared(store):
    old = ("acme~1com", "inbox", "t", "events")
    store.put(old, "00000000000000000001-000000-ab", {"text": "old"})
    texts = [str(number) for number in range(60)]
    for text in texts:
        notify(store, "t", text, namespace=("acme.com",))
    chat = Chat(inbox_reminder(("acme.com",)), graph={"store": store})
    assert drain(chat, 3) == [["old", *texts[:49]], texts[49:], []]
    assert store.search(old) == []


def test_an_earlier_releases_event_is_no_way_round_the_secret(store):
    store.put(("reminders", "inbox", "t", "events"), "1-a", {"text": "old"})
    chat = served(inbox_reminder(secret=SECRET), store)
    assert drain(chat, 1) == [[]]
    assert "lack the inbox's signature" in chat.errors[0]


@pytest.mark.parametrize("secret", ["", b"hunter2"])
def test_a_bad_secret_is_refused_without_being_shown(secret):
    with pytest.raises((TypeError, ValueError), match=r"secret must be a string that isn't blank\.$"):
        inbox_reminder(secret=secret)
