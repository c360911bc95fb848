"""Generated runs of an agent that cancels orders."""

import random

from langgraph_reminders.testing import tool_exchange


def row(number, success, *exchanges, **fields):
    messages = [("user", f"Cancel order {number}."), *(message for exchange in exchanges for message in exchange)]
    return {"id": f"run-{number}", "success": success, "messages": [*messages, ("ai", "Done.")], **fields}


def look(order, **fields):
    return tool_exchange("get_order", {"order_id": order, **fields}, order_id=order)


def cancel(order):
    return tool_exchange("cancel_order", "Cancelled.", order_id=order)


def shop(count=120, seed=0):
    """A run fails if it cancels an order that it didn't see was pending, and now and then for no visible reason."""
    chance = random.Random(seed)
    for number in range(count):
        status = chance.choice(["pending"] * 4 + ["shipped"])
        looked_at = chance.choice([number] * 8 + [None, number + 1000])
        success = status == "pending" and looked_at == number and chance.random() > 0.1
        # Habits: one that every run has, and one that the careless runs tend to lack.
        steps = [tool_exchange("get_time", "noon")]
        steps += [tool_exchange("think", "ok")] * (chance.random() < (0.93 if looked_at == number else 0.3))
        steps += [look(looked_at, status=status, currency="EUR")] * (looked_at is not None)
        yield row(number, success, *steps, cancel(number), task=f"task-{number // 3}")
