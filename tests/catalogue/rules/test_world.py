"""Random agents in a small bank whose true state is known.

No call may run that a rule forbids in that state. With `fetch`, no lone call that the rules allow may be stopped.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from threading import Lock

import pytest
from langchain_core.messages import HumanMessage
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Send

from langgraph_reminders import Reminders, ReminderState, records
from langgraph_reminders.prebuilt import tool_rule
from langgraph_reminders.testing import ScriptedModel, call
from tests.catalogue.rules.library import HOSTS
from tests.support import build_graph

SEEDS = range(32)
NUMBERS = (1, 2, 3)
CAP = 9
GUARDED = ("withdraw", "pay", "open_card")
MAX_CARDS = 2


class Crash(Exception):
    """What no `ToolNode` handles, so the run ends with calls that have no result."""


@dataclass
class Account:
    account_id: int
    balance: int
    frozen: bool | None = None


SHAPES = [
    lambda fields: fields,
    lambda fields: {"ok": True, "data": fields},
    lambda fields: {name: value for name, value in fields.items() if name != "account_id"},
    lambda fields: json.dumps([fields], indent=1),
    lambda fields: str(fields),
]


def number_of(spelt):
    """The bank is lenient about how an account is named."""
    return 1 if spelt == "main" else int(re.search(r"\d+", str(spelt))[0])


class Bank:
    """Its tools, what they return and how they are declared all depend on the seed."""

    def __init__(self, random, *, fetches):
        self.random = random
        self.accounts = {number: Account(number, random.randint(2, 8)) for number in NUMBERS}
        self.cards = []
        self.ran = []
        self.forbidden = []
        self.failures = {}
        self._lock = Lock()
        self._shape = random.choice(SHAPES)
        self._returns_record = [name for name in ("withdraw", "freeze", "drain") if random.random() < 0.4]
        self.tools = self._tools()
        self.rules = self._rules(fetches)

    def allows(self, name, arguments):
        if name == "open_card":
            return len(self.cards) < MAX_CARDS
        payer = self.accounts[number_of(arguments["account_id"])]
        is_covered = arguments["amount"] <= payer.balance and not payer.frozen
        if name == "withdraw":
            return is_covered
        return is_covered and self.accounts[number_of(arguments["to"])].balance + arguments["amount"] <= CAP

    def _rules(self, fetches):
        unguarded = [name for name in ("freeze", "drain") if name not in self._returns_record]
        declared = {"tools": ["get_account", "list_accounts", *self._returns_record], "stale_after": unguarded}
        if fetches:  # `drain` may name no account, so only a declaration shows that it is a rival in a batch.
            declared = {"fetch": "get_account", "stale_after": ["drain"]}
        account = records("account", key="account_id", **declared)
        cards = records("card", key="card_id", tools="list_cards")
        covered = "args.amount <= account.balance && !has(account.frozen)"
        has_room = f"payee.balance + args.amount <= {CAP}"
        return [
            tool_rule(["withdraw", "pay"], "Not covered.", using=account, require=covered),
            tool_rule("pay", "Over the cap.", using=account.by("to", alias="payee"), require=has_room),
            tool_rule("open_card", "Too many.", using=cards, require=f"size(records.card) < {MAX_CARDS}"),
        ]

    def _shown(self, number):
        return {name: value for name, value in vars(self.accounts[number]).items() if value is not None}

    def _write(self, name, arguments, change):
        """Do a write, and fail before or after it if the script says so."""
        failure = self.failures.get(arguments["ticket"])
        with self._lock:
            self.ran.append(arguments["ticket"])
            if name in GUARDED and not self.allows(name, arguments):
                self.forbidden.append((name, arguments))
            if failure != "before":
                change()
            named = arguments.get("account_id")
            after = self._shown(number_of(named)) if named and name in self._returns_record else "Done."
        if failure == "crash":
            raise Crash
        if failure == "text":
            return "Error: the ledger timed out"
        if failure:
            raise ToolException("The ledger timed out.")
        return after

    def _move(self, payer, payee, amount):
        self.accounts[number_of(payer)].balance -= amount
        if payee:
            self.accounts[number_of(payee)].balance += amount

    def _tools(self):
        def get_account(account_id: int | str, ticket: str = ""):
            if self.failures.get(ticket):
                raise ToolException("The ledger timed out.")
            with self._lock:
                return self._shape(self._shown(number_of(account_id)))

        def list_accounts(ticket: str):
            with self._lock:
                listed = json.dumps({"accounts": [self._shown(number) for number in NUMBERS]})
            return listed[:-9] if self.failures.get(ticket) else listed

        def list_cards(ticket: str):
            return {"cards": [{"card_id": card} for card in self.cards]}

        def withdraw(account_id: int | str, amount: int, ticket: str):
            return self._write("withdraw", dict(locals()), lambda: self._move(account_id, None, amount))

        def pay(account_id: int | str, to: int | str, amount: int, ticket: str):
            return self._write("pay", dict(locals()), lambda: self._move(account_id, to, amount))

        def open_card(ticket: str):
            return self._write("open_card", dict(locals()), lambda: self.cards.append(ticket))

        def freeze(account_id: int | str, ticket: str):
            account = self.accounts[number_of(account_id)]
            return self._write("freeze", dict(locals()), lambda: setattr(account, "frozen", not account.frozen or None))

        def drain(ticket: str, account_id: int | str | None = None):
            def change():
                for number in [number_of(account_id)] if account_id else NUMBERS:
                    self.accounts[number].balance -= 1

            return self._write("drain", dict(locals()), change)

        functions = [get_account, list_accounts, list_cards, withdraw, pay, open_card, freeze, drain]
        tools = [tool(function, description="A bank's tool.") for function in functions]
        for made in tools:
            made.handle_tool_error = True
        return tools

    def random_call(self, names, *, may_crash=True, failure_rate=0.2):
        random = self.random
        name = random.choice(names)
        arguments = {"ticket": f"t{random.getrandbits(40):x}x"}
        if name in ("get_account", "withdraw", "pay", "freeze") or (name == "drain" and random.random() < 0.7):
            arguments["account_id"] = self.random_spelling(random.choice((1, 1, 1, 2, 2, 3)))
        if name == "pay":
            arguments["to"] = self.random_spelling(random.choice((1, 1, 1, 2, 2, 3)))
        if name in ("withdraw", "pay"):
            # Asking for all that is there makes any write that goes unnoticed a breach.
            everything = self.accounts[number_of(arguments["account_id"])].balance
            arguments["amount"] = max(everything, 1) if random.random() < 0.7 else random.randint(1, 3)
        if random.random() < failure_rate:
            self.failures[arguments["ticket"]] = random.choice(["before", "after", "text", *["crash"] * may_crash])
        return call(name, **arguments)

    def random_spelling(self, number, plain_rate=0.7):
        others = [str(number), f"0{number}", f" {number}", f"ACC-{number}", f"acc{number}"]
        if number == 1:
            others += ["main"] * 3
        return number if self.random.random() < plain_rate else self.random.choice(others)


READS = ["get_account"] * 4 + ["list_accounts"] * 2 + ["list_cards"]
UNGUARDED = ["freeze", "drain", "drain"]
ANY = [*READS, *UNGUARDED, *["withdraw"] * 4, "pay", "pay", "open_card"]


@pytest.mark.parametrize("fetches", [False, True], ids=["kept", "fetched"])
def test_in_one_thread(fetches):
    allowed_and_run = 0
    for seed in SEEDS:
        bank = Bank(Random(seed), fetches=fetches)
        lone_and_allowed = talk(bank, list(HOSTS)[seed % len(HOSTS)])
        assert bank.forbidden == [], f"seed {seed}"
        assert not fetches or set(lone_and_allowed) <= set(bank.ran), f"seed {seed}"
        allowed_and_run += len(set(lone_and_allowed) & set(bank.ran))
    assert allowed_and_run >= len(SEEDS) / 8  # Stopping every call would be safe too.


def random_errand(bank):
    """Yield the batches of one errand: look-ups, perhaps something else, and then a guarded call, perhaps twice."""
    random = bank.random
    aim = bank.random_call(["withdraw", "withdraw", "withdraw", "pay", "pay", "open_card"])
    accounts = [aim["args"][name] for name in ("account_id", "to") if name in aim["args"]]
    look_ups = [call("get_account", account_id=account) for account in accounts] or [bank.random_call(["list_cards"])]

    def perhaps_others(chance):
        return [bank.random_call(ANY) for _ in range(2) if random.random() < chance]

    yield (look_ups if random.random() < 0.8 else [bank.random_call(READS)]) + perhaps_others(0.15)
    if accounts and random.random() < 0.5:
        write = bank.random_call(UNGUARDED, failure_rate=0.4)
        write["args"]["account_id"] = bank.random_spelling(number_of(accounts[0]), plain_rate=0.3)
        yield [write, *perhaps_others(0.15)]
    elif between := perhaps_others(0.35):
        yield between
    yield random.sample(batch := [aim, *perhaps_others(0.2)], len(batch))
    if random.random() < 0.5:
        yield [call(aim["name"], **aim["args"] | {"ticket": aim["args"]["ticket"] + "x"})]


def talk(bank, host):
    """Run two errands, a turn each, and return the tickets of the lone calls that were allowed when they were made."""
    lone_and_allowed = []

    def script(request):
        batch = next(errand, None)
        if batch is None:
            return "Anything else?"
        first = batch[0]
        if len(batch) == 1 and first["name"] in ("withdraw", "pay") and bank.allows(first["name"], first["args"]):
            lone_and_allowed.append(first["args"]["ticket"])
        return batch

    chat = HOSTS[host](bank.rules, script, tools=bank.tools, strict=True)
    for _ in range(2):
        errand = random_errand(bank)
        with suppress(Crash):
            chat.say()
    return lone_and_allowed


@pytest.mark.parametrize("scope", [None, "worker"])
def test_after_parallel_branches(scope):
    for seed in SEEDS[:12]:
        bank = Bank(Random(seed), fetches=False)
        fan_out(bank, scope)
        assert bank.forbidden == [], f"seed {seed}"


def fan_out(bank, worker_scope):
    """Look, then let three branches read and write side by side, and then try each withdrawal of everything."""
    random = bank.random
    plans = {"first": [bank.random_call(READS) for _ in range(random.randint(0, 2))]}
    branches = ["a", "b", "c"]
    for branch in branches:
        names = random.choice([READS, UNGUARDED, READS + UNGUARDED])
        plans[branch] = [bank.random_call(names, may_crash=False) for _ in range(random.randint(1, 3))]
    amounts = {number: account.balance for number, account in bank.accounts.items()}
    plans["last"] = [call("withdraw", account_id=n, amount=amounts[n], ticket=f"last{n}x") for n in NUMBERS]

    def script(request):
        start = max(index for index, message in enumerate(request) if message.text in plans)
        done = sum(message.type == "ai" for message in request[start:])
        return [*plans[request[start].text], "Done."][done]

    def agent(scope):
        reminders = Reminders(bank.rules, scope=scope, strict=True)
        return build_graph(reminders, ScriptedModel(script), bank.tools, checkpointer=None)

    def send(state):
        return [Send("worker", state | {"messages": [*state["messages"], HumanMessage(name)]}) for name in branches]

    builder = StateGraph(ReminderState)
    builder.add_node("first", agent(None)).add_node("worker", agent(worker_scope)).add_node("last", agent(None))
    builder.add_node("join", lambda state: {"messages": ["last"]})
    builder.add_edge(START, "first").add_conditional_edges("first", send)
    builder.add_edge("worker", "join").add_edge("join", "last")
    builder.compile(InMemorySaver()).invoke({"messages": ["first"]}, {"configurable": {"thread_id": "1"}})
