"""A hotel's MCP server, for `test_mcp.py` to start over stdio."""

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from pydantic import BaseModel

server = FastMCP("hotel")
STATUSES = {1: "booked", 2: "checked_in"}
cancelled: list[int] = []


class Booking(BaseModel):
    booking_id: int
    status: str


@server.tool
def get_status(booking_id: int) -> str:
    if booking_id not in STATUSES:
        raise ToolError("No such booking.")
    return STATUSES[booking_id]


@server.tool
def get_booking(booking_id: int) -> Booking | None:
    return Booking(booking_id=booking_id, status=STATUSES[booking_id]) if booking_id in STATUSES else None


@server.tool
def get_flags(booking_id: int) -> list[str]:
    return {1: [], 2: ["vip", "checked_in"]}.get(booking_id, ["checked_in"])


@server.tool
def cancel(booking_id: int, waive_fee: bool = True) -> str:
    cancelled.append(booking_id)
    return "Cancelled."


@server.tool
def take_cancelled() -> str:
    """Say which bookings were cancelled since this was last called."""
    taken = str(cancelled)
    cancelled.clear()
    return taken


if __name__ == "__main__":
    server.run(show_banner=False, log_level="CRITICAL")
