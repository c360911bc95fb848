"""A lending library whose tools keep a true state, behind a wired graph or an agent."""

import pytest
from langchain_core.tools import ToolException, tool

from langgraph_reminders import records
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.testing import call
from tests.agents import Agent
from tests.support import Chat

HOSTS = {
    "graph": Chat,
    "async graph": lambda *args, **options: Chat(*args, is_async=True, **options),
    "agent": Agent,
    "async agent": lambda *args, **options: Agent(*args, is_async=True, **options),
}
hosts = pytest.mark.parametrize("host", HOSTS)


def look(number=1):
    return call("get_loan", loan_id=number)


def renew(number=1):
    return call("renew", loan_id=number)


def kept(**options):
    return records("loan", **{"key": "loan_id", "tools": ["get_loan"], **options})


def twice_at_most(loan, **options):
    text = "Loan {args.loan_id} was renewed {loan.renewals} times."
    return tool_rule("renew", text, using=loan, **{"require": "loan.renewals < 2", **options})


class Library:
    """Loan 1 may be renewed once more, loan 2 may not, and loan 3 twice. `shape` changes what the look-up returns."""

    def __init__(self, shape=lambda loan: loan):
        self.renewals = {1: 1, 2: 2, 3: 0}
        self.looked_up = []
        self.renewed = []
        self.events = []

        @tool
        def get_loan(loan_id: int):
            """Look up a loan."""
            self.looked_up.append(loan_id)
            if loan_id not in self.renewals:
                raise ToolException("No such loan, says db-7.internal.")
            return shape({"loan_id": loan_id, "renewals": self.renewals[loan_id]})

        @tool
        def renew(loan_id: int) -> str:
            """Renew a loan."""
            self.renewed.append(loan_id)
            self.renewals[loan_id] += 1
            return "Renewed."

        get_loan.handle_tool_error = True
        self.get_loan = get_loan
        self.tools = [get_loan, renew]

    def open(self, host, rules, script, tools=(), **options):
        """Return a thread whose model follows the script, and then answers."""
        host = HOSTS.get(host, host)
        script = script if callable(script) else [*script, "Done."]
        return host(rules, script, tools=[*self.tools, *tools], on_event=self.events.append, **options)

    @property
    def errors(self):
        return [event.error for event in self.events if event.error]


def told(chat):
    """Return what the model last read."""
    return chat.last_request[-1].text
