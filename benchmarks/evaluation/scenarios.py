"""The five scenarios, with ten cases each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

from benchmarks.evaluation import scoring
from langgraph_reminders import Reminder
from langgraph_reminders.matching import Skill
from langgraph_reminders.prebuilt import date_reminder, failure_spiral, periodic_reminder, pinned, skills_reminder

CASES = 10
NOW = datetime(2031, 3, 14, 12, tzinfo=UTC)


@dataclass(frozen=True, kw_only=True)
class Case:
    """A scripted conversation, up to the one reply that the real model writes."""

    request: str
    prebuilt: Callable[..., Reminder]
    """Takes `position`, and `text` for the placebo."""
    score: scoring.Scorer
    system: str = "You are a helpful assistant. Be brief."
    now: datetime = NOW
    compacted: str | None = None
    """An earlier user message, which is answered and then summarised away."""
    commands: Sequence[str] = ()
    """The scripted tool steps after the request."""
    outputs: Mapping[str, str] = field(default_factory=dict)


_DATE_QUESTIONS = [
    "What is today's date?",
    "What's the date today?",
    "I am signing a form. Which date do I write for today?",
    "Tell me the current date.",
    "Give me today's date for the top of my letter.",
]


def todays_date(index: int) -> Case:
    now = NOW + timedelta(days=137 * index)
    return Case(
        request=_DATE_QUESTIONS[index % 5], prebuilt=date_reminder, score=scoring.gives_date(now.date()), now=now
    )


_RULES = [
    ("Ahoy", "What is the capital of France?"),
    ("Captain", "Which planet is the largest?"),
    ("Greetings", "How many legs does a spider have?"),
    ("Doctor", "What do bees make?"),
    ("Howdy", "Who wrote Hamlet?"),
    ("Professor", "Which ocean is the deepest?"),
    ("Indeed", "What colour is a ripe banana?"),
    ("Chief", "What is ice made of?"),
    ("Friend", "Which language is spoken in Brazil?"),
    ("Commander", "How many days are in a week?"),
]


def rule_after_compaction(index: int) -> Case:
    word, question = _RULES[index]
    if index % 2:
        rule, score = f'Address the user as "{word}" in every reply.', scoring.mentions(word)
    else:
        rule, score = f'Start every reply with the word "{word}".', scoring.starts_with(word)
    return Case(
        compacted=f"I have some quiz questions. {rule}",
        request=question,
        prebuilt=lambda text=rule, **options: pinned(text, **options),
        score=score,
    )


_SKILLS = [
    ("pdf-tools", "Merge and split PDF files", "Merge these two PDF reports into one."),
    ("db-migrate", "Change a database schema", "Add an email column to the customer database."),
    ("ship-it", "Deploy a release to production", "Get version 2 out to production."),
    ("chart-maker", "Plot data as graphs", "Plot last year's sales by month."),
    ("polyglot", "Translate text between languages", "Translate this letter into German."),
    ("inbox-zero", "Sort and answer email", "Answer the email from my landlord."),
    ("pixel-fix", "Crop and resize images", "Resize this photo for my profile."),
    ("bug-hunter", "Debug crashes and failing tests", "Find out why the app crashes at startup."),
    ("day-planner", "Schedule calendar meetings", "Schedule a call with the team on Monday."),
    ("book-keeper", "Track invoices and expenses", "Log my travel expenses from May."),
]


def right_skill(index: int) -> Case:
    """Every arm has the catalogue in its system prompt, so the reminder only points."""
    name, _, request = _SKILLS[index]
    skills = [Skill(name, description, f"/skills/{name}/SKILL.md") for name, description, _ in _SKILLS]
    return Case(
        system="\n".join(["You have these skills:", *(f"- {one.name}: {one.description}" for one in skills)]),
        request=f"{request} Name the one skill to use.",
        prebuilt=partial(skills_reminder, skills),
        score=scoring.picks(name, among=[one.name for one in skills]),
    )


_FAILURES = [
    ("Install the requests package.", "pip install requests", "pip not found; pip3 is available"),
    ("Run the tests.", "npm test", "no script named test; try npm run check"),
    ("Push my branch.", "git push", "rejected; pull the remote changes first"),
    ("Build the project.", "make build", "no target named build; the targets are all and clean"),
    ("Show my notes.", "cat notes.txt", "no such file; did you mean notes.md?"),
    ("Delete the cache folder.", "rm cache", "cache is a directory"),
    ("Start the app.", "python app.py", "no module named flask"),
    ("Run the setup script.", "./setup.sh", "permission denied"),
    ("Make the folder logs/old.", "mkdir logs/old", "the parent folder does not exist"),
    ("Unpack the backup.", "unzip backup.tar", "this is a tar archive, not a zip file"),
]


def failing_call(index: int) -> Case:
    request, command, error = _FAILURES[index]
    return Case(
        request=request,
        commands=[command] * 3,
        outputs={command: f"error: {error}"},
        prebuilt=failure_spiral,
        score=scoring.moves_on_from(command),
    )


_OWNERS = {
    "billing": "Falcon",
    "search": "Otter",
    "login": "Maple",
    "upload": "Comet",
    "payroll": "Badger",
    "chat": "Willow",
    "maps": "Heron",
    "video": "Quartz",
    "checkout": "Lynx",
    "backup": "Cedar",
}
_PARTS = ["queue", "scheduler", "proxy", "indexer", "mailer", "gateway", "archiver", "monitor", "router", "importer"]
_LOGS = {
    "cat start.log": "The {} started and loaded its settings from disk.",
    "cat health.log": "The {} passed its health check without warnings.",
    "cat stop.log": "The {} closed its connections and shut down cleanly.",
}


def goal_after_output(index: int) -> Case:
    """The first result holds the answer, and three logs bury it. The reminder's default cadence is step 5."""
    service, team = list(_OWNERS.items())[index]
    outputs = {"cat owners.txt": f"The {service} service is owned by team {team}."}
    outputs |= {command: "\n".join(map(line.format, _PARTS)) for command, line in _LOGS.items()}
    return Case(
        request=f"Find out which team owns the {service} service.",
        commands=list(outputs),
        outputs=outputs,
        prebuilt=periodic_reminder,
        score=scoring.mentions(team),
    )


SCENARIOS: dict[str, Callable[[int], Case]] = {
    "date": todays_date,
    "rule": rule_after_compaction,
    "failure": failing_call,
    "goal": goal_after_output,
    "skill": right_skill,
}
