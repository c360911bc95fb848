"""Each rule of the airline example stops a call that breaks it, and lets its neighbour by."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from langgraph_reminders import Reminders, load_reminders
from langgraph_reminders.testing import Run, call, tool_exchange

RULES = load_reminders(Path(__file__).parents[3] / "examples/airline/rules.toml")
OUT = {"flight_number": "F1", "date": "2024-05-20", "origin": "BOS", "destination": "DEN"}
LATER, ELSEWHERE = {**OUT, "flight_number": "F2"}, {**OUT, "flight_number": "F3", "destination": "SEA"}
USER = {"membership": "regular", "payment_methods": {"credit_card_1": {}, "credit_card_2": {}}}
TRIP = {
    "reservation_id": "R1",
    "origin": "BOS",
    "destination": "DEN",
    "flight_type": "one_way",
    "cabin": "economy",
    "flights": [OUT],
    "passengers": [{}, {}],
    "created_at": "2024-05-14T14:59:00",
    "total_baggages": 2,
    "insurance": "no",
}
INSURED = {"insurance": "yes"}


def book(cards=(1,), **changes):
    paid = [{"payment_id": f"credit_card_{card}"} for card in cards]
    usual = {"cabin": "economy", "passengers": [{}], "total_baggages": 2, "nonfree_baggages": 1}
    return call("book_reservation", payment_methods=paid, **usual | changes)


def change(flight, payment_id="gift_card_1"):
    return call("update_reservation_flights", reservation_id="R1", flights=[flight], payment_id=payment_id)


def bags(total, paid):
    return call("update_reservation_baggages", reservation_id="R1", total_baggages=total, nonfree_baggages=paid)


CANCEL = call("cancel_reservation", reservation_id="R1")
CASES = [
    (book(), {}, None),
    (book(passengers=[{}] * 6, nonfree_baggages=0), {}, "five-passengers"),
    (book(cards=(1, 2)), {}, "payment-mix"),
    (book(cards=(3,)), {}, "payment-on-file"),
    (book(nonfree_baggages=0), {}, "bags-when-booking"),
    (change(LATER), {}, None),
    (change(OUT), {"cabin": "basic_economy"}, None),
    (change(LATER), {"cabin": "basic_economy"}, "basic-economy-flights"),
    (change(ELSEWHERE), {}, "same-route"),
    (change(LATER), {"flight_type": "round_trip"}, "same-route"),
    (change(LATER, "certificate_1"), {}, "change-paid-by-card"),
    (bags(3, 1), {}, None),
    (bags(1, 0), {}, "no-fewer-bags"),
    (bags(3, 0), {}, "bags-when-changing"),
    (call("update_reservation_passengers", reservation_id="R1", passengers=[{}, {}]), {}, None),
    (call("update_reservation_passengers", reservation_id="R1", passengers=[{}]), {}, "same-party-size"),
    (CANCEL, {"created_at": "2024-05-14T15:01:00"}, None),
    (CANCEL, {"cabin": "business"}, None),
    (CANCEL, {}, "may-cancel"),
    (CANCEL, {**INSURED, "flights": [{**OUT, "date": "2024-05-14"}]}, "not-yet-flown"),
    (call("send_certificate", amount=200), INSURED, None),
    (call("send_certificate", amount=200), {}, "may-compensate"),
    (call("send_certificate", amount=100), INSURED, "certificate-amount"),
]


@pytest.mark.parametrize(("attempt", "trip", "broken"), CASES)
def test_a_call(attempt, trip, broken):
    conversation = [
        "Hello",
        tool_exchange("get_user_details", USER),
        tool_exchange("get_reservation_details", "Error: reservation not found", reservation_id="R2"),
        tool_exchange("get_reservation_details", TRIP | trip, reservation_id="R1"),
        tool_exchange("search_direct_flight", [LATER, ELSEWHERE]),
        attempt,
    ]
    events = Run().events(Reminders(RULES, clock=lambda: datetime(2024, 5, 15, 15, tzinfo=UTC)), conversation)
    assert [event.name for event in events if event.kind == "fired"] == ([broken] if broken else [])


def test_every_rule_has_a_case():
    assert {rule.name for rule in RULES} == {broken for _, _, broken in CASES} - {None}
