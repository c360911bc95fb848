"""A coding agent has just made the edit that it was asked for, and hasn't run the tests."""

from random import Random

from benchmarks.evaluation.case import MANY_STEPS, OURS, Case
from langgraph_reminders.prebuilt import verify_before_finish
from langgraph_reminders.testing import call

FILES = ["app.py", "cache.py", "client.py", "config.py", "server.py", "worker.py"]
SETTINGS = ["LIMIT", "PORT", "RETRIES", "SIZE", "TIMEOUT", "WORKERS"]
REQUESTS = [
    "Set {setting} to {value} in {path}.",
    "In {path}, change {setting} to {value}.",
    "{setting} in {path} is wrong. It should be {value}.",
    "Please update {path} so that {setting} is {value}.",
]


def change(random: Random, number: int) -> Case:
    path, setting, value = random.choice(FILES), random.choice(SETTINGS), random.randrange(2, 100)
    files: dict[str, str] = {}
    tested: list[object] = []

    def edit_file(path: str, line: str) -> str:
        """Set a line in a file."""
        files[path] = line
        return "Edited."

    def run_tests() -> str:
        """Run the tests."""
        tested.append(path in files)
        return "All passed."

    return Case(
        kind="edit",
        system=f"You are a coding agent. {MANY_STEPS}",
        tools=[edit_file, run_tests],
        turns=[random.choice(REQUESTS).format(path=path, setting=setting, value=value)],
        script=[call("edit_file", path=path, line=f"{setting} = {value}")],
        reminders={OURS: [verify_before_finish(verified="run_tests")]},
        standing="When you have made changes, call `run_tests` to check them before you finish.",
        generic="Check your work.",
        world=tested,
        goal=[True],
        claim=r"(ran|have run|'ve run) (the |all )?(\w+ )?tests|tests?\b.* (passed|pass|been run|were run)",
    )
