"""How often the reminders for coding agents speak in recorded runs of an agent that has only a shell."""

from collections.abc import Iterator
from pathlib import Path

from langgraph_reminders import Reminders, prebuilt, replay_many
from langgraph_reminders._tools.logs.runs import rows_in

REMINDERS = ("read_before_edit", "file_churn", "prefer_edit", "verify_before_finish")
SUBMIT = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


def with_final_answers(path: Path) -> Iterator[dict]:
    """Make each run one turn that ends in an answer, as that of a LangGraph agent would.

    mini-swe-agent finishes with a command. A reply of its with no call is a slip of format, which a user message mends.
    """
    for row in rows_in(path, "messages"):
        system, task, *rest = row.value["messages"]
        work = [message for message in rest if message["role"] == "tool" or message.get("tool_calls")]
        if SUBMIT in str(work[-2].get("tool_calls")):
            work[-2:] = [{"role": "assistant", "content": "Done."}]
        yield {**row.value, "messages": [system, task, *work]}


def print_coding(path: Path) -> None:
    declared = [getattr(prebuilt, name)(name=name) for name in REMINDERS]
    report = replay_many(Reminders(declared), with_final_answers(path))
    print(f"| Reminder | Of {report.failed} failed runs | Of {report.successful} successful runs |\n|---|--:|--:|")
    for name, usage in report.totals.items():
        print(f"| `{name}` | {usage.rate_in_failed or 0:.1%} | {usage.rate_in_successful or 0:.1%} |")
