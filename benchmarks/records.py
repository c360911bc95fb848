"""How long it takes to keep the records of one large result: `python -m benchmarks.records`. Times are CPU time."""

import time

from langgraph_reminders import records
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.testing import call, fired, tool_exchange

COUNTS = (3_000, 30_000)
REPEATS = 3


def seconds(count: int) -> float:
    """Replay a listing, and a call about its last record."""
    order = records("order", key="id", tools=["get_order", "list_orders"])
    rule = tool_rule("cancel", "No.", using=[order], require='order.status == "pending"')
    listing = tool_exchange("list_orders", [{"id": f"ORD-{number}", "status": "pending"} for number in range(count)])
    start = time.process_time()
    if fired(rule, ["Cancel it.", listing, call("cancel", id=f"ORD-{count - 1}")]):
        raise SystemExit("The last record was not kept.")
    return time.process_time() - start


if __name__ == "__main__":
    for count in COUNTS:
        print(f"{count:,} records: {min(seconds(count) for _ in range(REPEATS)):.2f} s")
