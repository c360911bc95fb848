"""Events as the engine writes them, for experiments whose truth is known."""

from datetime import UTC, datetime, timedelta

START = datetime(2030, 1, 15, tzinfo=UTC)


def draw(treated, share=0.5, user=None):
    return {"share": share, "unit": user, "treated": treated}


def firing(thread, treated=True, followed=None, *, name="r", share=0.5, user=None, step=1, minute=0, **fields):
    """Return the events of one firing: itself, and its verdict if it has one."""
    event = {
        "kind": "fired" if treated else "withheld",
        "name": name,
        "target": "user",
        "turn": 1,
        "step": step,
        "at": (START + timedelta(minutes=minute, seconds=step)).isoformat(),
        "thread_id": thread,
        "text": "Ask for the order number.",
        "tokens": 10,
        "firing_id": f"{name}/{thread}/{step}",
        "rollout": None if share is None else draw(treated, share, user),
        "set_rollout": None,
        **fields,
    }
    return [event] if followed is None else [event, event | {"kind": "followed" if followed else "ignored"}]


def trial(treated, control, **fields):
    """Return events and outcomes for a thread with each value. It followed the reminder if its value is true."""
    outcomes = {f"t{n}": value for n, value in enumerate(treated)} | {f"c{n}": value for n, value in enumerate(control)}
    events = [event for id, value in outcomes.items() for event in firing(id, id[0] == "t", bool(value), **fields)]
    return events, outcomes


def successes(count, among):
    return [True] * count + [False] * (among - count)
