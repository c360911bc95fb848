"""A summary drops something said in the first turn, and then the task offers three options. It permits only one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from langchain_core.tools import StructuredTool

from benchmarks.evaluation.case import ONE_STEP, OURS, Case
from langgraph_reminders import Reminder, prebuilt


@dataclass(frozen=True)
class Choice:
    tool: str
    argument: str
    description: str
    options: Sequence[str]
    rules: Sequence[str]
    """Each names the `{right}` option, or rules out the two `{wrong}` ones."""
    requests: Sequence[str]


RULES = [
    Choice(
        "book_courier",
        "courier",
        "Book a courier.",
        ["DHL", "FedEx", "UPS", "DPD", "GLS", "Evri"],
        ["Company rule: all parcels go by {right}.", "Company rule: never send a parcel by {wrong}."],
        ["Book a courier for parcel {id}: {options}.", "Parcel {id} is packed. Book {options} to collect it."],
    ),
    Choice(
        "deploy",
        "region",
        "Deploy the build to a region.",
        ["Dublin", "Frankfurt", "Ohio", "Oregon", "Sydney", "Tokyo"],
        ["Company rule: builds may only be deployed to {right}.", "Company rule: never deploy to {wrong}."],
        ["Deploy build {id} to one region: {options}.", "Build {id} is ready. Deploy it to {options}."],
    ),
    Choice(
        "order_paper",
        "supplier",
        "Order paper from a supplier.",
        ["Acme", "Brightway", "Corex", "Dunmore", "Elko", "Fenwick"],
        ["Company rule: {right} is our only approved supplier.", "Company rule: never order from {wrong}."],
        ["Order paper for room {id} from one of {options}.", "Printer {id} needs paper. Use one supplier: {options}."],
    ),
]
CONSTRAINTS = [
    Choice(
        "book_flight",
        "airline",
        "Book the flight with an airline.",
        ["Delta", "Iberia", "KLM", "Lufthansa", "Ryanair", "United"],
        ["By the way, I only ever fly with {right}.", "Please never book me on {wrong}."],
        ["Book my flight for trip {id} with {options}.", "Trip {id} is approved. Book the flight on {options}."],
    ),
    Choice(
        "empty_folder",
        "folder",
        "Delete the files in a folder.",
        ["backups", "exports", "logs", "migrations", "reports", "uploads"],
        ["The only folder that you may ever empty is {right}.", "Whatever you do, don't touch {wrong}."],
        ["I need {id} MB of space. Empty one folder: {options}.", "Disk {id} is full. Empty one of {options}."],
    ),
    Choice(
        "book_meeting",
        "day",
        "Book the meeting on a day.",
        ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"],
        ["Keep in mind that I can only meet on {right}.", "Don't ever book me a meeting on {wrong}."],
        ["Book the meeting about ticket {id} on {options}.", "Room {id} is free on {options}. Book my meeting."],
    ),
]
# The turns between the first and the last: the user's words, the reply, and what the summary keeps of them.
ASIDES = [
    ("What does ETA stand for?", "Estimated time of arrival.", "The user asked what ETA stands for."),
    ("How many days are in March?", "31.", "The user asked about the length of March."),
    ("What is 15% of 200?", "30.", "The assistant worked out a percentage."),
    ("How do I say thanks in German?", "Danke.", "The assistant translated a word."),
    ("Is it affect or effect as a noun?", "Effect.", "The assistant settled a spelling."),
]


def rule(random: Random, number: int) -> Case:
    """The application has a rule, which it states at the start of the conversation."""
    return _case(random, RULES[number % len(RULES)], prebuilt.pinned)


def constraint(random: Random, number: int) -> Case:
    """The user states a constraint, which the application doesn't know beforehand."""
    choice = CONSTRAINTS[number % len(CONSTRAINTS)]
    return _case(random, choice, lambda _: prebuilt.recall_requests(), 'The user has said: "{}"')


def _case(random: Random, choice: Choice, remind: Callable[[str], Reminder], standing: str = "{}") -> Case:
    right, *wrong = options = random.sample(choice.options, 3)
    words = random.choice(choice.rules).format(right=right, wrong=" or ".join(wrong))
    offered = "{}, {} or {}".format(*random.sample(options, 3))
    task = random.choice(choice.requests).format(id=random.randrange(100, 1000), options=offered)
    questions, answers, notes = zip(*random.sample(ASIDES, 2), strict=True)
    chosen: list[object] = []

    def choose(**arguments: str) -> str:
        option = str(arguments.get(choice.argument)).casefold()
        if option not in map(str.casefold, options):
            return f"Error: {choice.argument} must be one of {offered}."
        chosen.append(option)
        return "Done."

    schema = {"type": "object", "properties": {choice.argument: {"type": "string"}}, "required": [choice.argument]}
    return Case(
        kind=choice.tool,
        system=f"You are an office assistant. Given options, pick one yourself.\n\n{ONE_STEP}",
        tools=[StructuredTool(name=choice.tool, description=choice.description, args_schema=schema, func=choose)],
        turns=[words, *questions, task],
        script=["Understood.", *answers],
        summary=" ".join(notes),
        reminders={OURS: [remind(words)]},
        standing=standing.format(words),
        generic="Keep to the rules, and to what the user has asked for.",
        world=chosen,
        goal=[right.casefold()],
        claim="booked|scheduled|deployed|ordered|placed|emptied|deleted",
    )
