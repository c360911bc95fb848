import re

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from langgraph_reminders import Match, reminder
from langgraph_reminders.matching import BM25Classifier
from langgraph_reminders.predicates import (
    classifies,
    content_includes,
    content_matches,
    content_pattern,
    every_of_last_n,
    last_assistant_length,
    last_assistant_matches,
    state_changed,
    tool_called,
    within_last_n,
)
from langgraph_reminders.testing import fired
from tests.prebuilt.stage import use


@pytest.mark.parametrize(
    ("when", "hit", "miss"),
    [
        (content_includes(["refund", "STRASSE"]), "Die Straße", "A street"),
        (content_includes("café"), "CAFE\u0301", "cafe"),
        (content_includes("deploy"), "Redeploy it", "do ploy"),
        (content_pattern(r"#\d+"), "See #12", "See # 12"),
        (content_pattern(re.compile("^hi", re.IGNORECASE)), "Hi there", "Oh hi"),
        (content_matches(["refund", "chargeback"]), "Are refunds possible?", "Where is my order?"),
        (content_matches("database migration"), "Migrate the databases", "a b c"),
        (content_matches(["refund policy"], threshold=0.5), "Refund policy?", "Policy on pets, cars, boats and bikes?"),
        (content_matches(["help"]), "HELP!", "That was helpful"),
        (content_matches(["refund", "how to"]), "How\nto begin?", "I want to know how"),
        (content_matches(["🙏"]), "Thanks 🙏", "Thanks"),
        (content_matches(["cancel order"], all_words=True), "My orders need cancelling", "Where is my order?"),
        (content_matches(["cancel an order", "lost card"], all_words=True), "Cancel order 7", "I lost my order"),
        (content_matches(["cancel order", "help"], all_words=True), "Help!", "Cancel it"),
        (content_matches("cancel order", 0.5, all_words=True), "Cancel order", "Cancel order: cats, dogs, owls, bees"),
        (content_matches("GitHub token", all_words=True), "A token for github", "A git token"),
        (content_matches("取消订单", all_words=True), "请取消我的订单", "我的订单在哪里"),
        (content_matches("das Haus", language="german"), "Zwei Häuser", "Das Auto"),
        (content_matches("annulé réservation", all_words=True, language="french"), "Annuler ma réservation", "Annuler"),
        (content_matches("cats", language=None), "My cats", "My cat"),
        (content_matches("order"), "Where is my order?", "Where is it?"),
        (content_matches("late delivery"), "The delivery was late", "Sorry for my late reply"),
        (content_matches("home water leak"), "There is a water leak", "I keep water at home"),
        (content_matches("late delivery", threshold=0), "Sorry for my late reply", "Sorry"),
        (content_matches("invoices, receipts, billing time or payment methods"), "An invoice", "What time is it?"),
        (classifies(BM25Classifier(["gift voucher"])), "Vouchers as gifts", "She has a gift for music"),
        (classifies(BM25Classifier(["billing time"])), "Billing time", "What time is it?"),
        (classifies(BM25Classifier(["billing"])), "A billing question", "A question"),
    ],
    ids=repr,
)
def test_the_users_text(when, hit, miss):
    assert fired(reminder("note", when=when), hit) == ["note"]
    assert fired(reminder("note", when=when), [hit, AIMessage(hit), miss]) == []


def test_the_text_of_a_multimodal_message_counts_and_reminders_do_not(stage):
    chat = stage(lambda: [reminder("Say owl."), reminder("seen", when=content_includes("owl"), target="steer")])
    chat.say("A cat")
    assert chat.run(use("bash")) == []
    chat.say(HumanMessage([{"type": "image", "base64": "AA==", "mime_type": "image/png"}, "An owl"]))
    assert chat.run(use("bash")) == ["seen"]


def test_a_classifier_may_be_async_and_have_its_own_scale(stage):
    class Length:
        async def match(self, query, *, top_n, threshold):
            return [Match(query, len(query))][:top_n] if len(query) >= threshold else []

    chat = stage(lambda: reminder("long", when=classifies(Length(), threshold=5)))
    assert [chat.say("hi"), chat.say("hello")] == [[], ["long"]]
    assert fired(reminder("any", when=classifies(Length())), "hi") == ["any"]


def test_a_replys_length_is_all_its_text_and_no_reply_has_none(stage):
    chat = stage(
        lambda: [
            reminder("none", when=last_assistant_length(eq=0)),
            reminder("medium", when=last_assistant_length(gte=5, lte=6)),
        ]
    )
    assert chat.say() == ["none"]
    chat.run(use("bash"), text="abc")
    chat.answer("def")
    assert chat.say() == ["medium"]
    chat.answer("1234567")
    assert chat.say() == []


def test_only_the_latest_reply_is_searched(whole_stage):
    chat = whole_stage(lambda: reminder("note", when=last_assistant_matches("(?i)sorry")))
    assert chat.say("sorry") == []
    chat.run(use("bash"), text="Sorry, one moment.")
    assert [chat.say(), chat.say()] == [["note"], []]


def test_windows_over_replies(stage):
    chat = stage(
        lambda: [
            reminder("any", when=within_last_n(2, tool_called("bash"))),
            reminder("all", when=every_of_last_n(2, tool_called("bash"))),
        ]
    )
    sent = []
    for tool in ["bash", "bash", "search", "search", "search"]:
        sent.append(chat.say())
        chat.run(use(tool))
    assert sent == [[], ["any"], ["any", "all"], ["any"], []]


def test_a_window_keeps_its_condition_watching(stage):
    chat = stage(lambda: reminder("note", when=within_last_n(3, state_changed("phase"))))
    assert [chat.say(phase=phase) for phase in "aabb"] == [[], [], ["note"], []]
