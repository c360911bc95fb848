"""A coding agent whose thread has been summarised, with the prebuilt reminders that remember most."""

import re

from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend
from deepagents.middleware import FilesystemMiddleware
from deepagents.middleware.summarization import SummarizationMiddleware as DeepSummariser
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware

from langgraph_reminders import prebuilt
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.testing import ScriptedModel, call
from tests.formats.programs import App

FILES = {"db/AGENTS.md": "Write SQL in capitals.", "db/loans.sql": "SELECT 1", "db/fines.sql": "SELECT 2"}
READ = call("read_file", file_path="/db/loans.sql")
LIST = call("ls", path="/db")


def edit(name, number):
    return call("edit_file", file_path=f"/db/{name}.sql", old_string=f"SELECT {number}", new_string=f"SELECT {number}0")


def coding_agent(name, release, folder, script, stored=None, *, summarise_at):
    for path, text in FILES.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)
    declared = [
        prebuilt.pinned("Never drop a table.", name="tables"),
        prebuilt.post_compaction(name="summarised"),
        prebuilt.read_before_edit(name="unread"),
        prebuilt.loop_reminder(name="loop"),
        prebuilt.budget_reminder(steps=12, name="budget"),
    ]
    if release >= "0.2.0":
        declared += [prebuilt.recall_requests(name="recall"), prebuilt.rule_files(folder, name="rules")]
    app = App(declared, script, stored)
    backend, writer = FilesystemBackend(folder, virtual_mode=True), ScriptedModel(lambda request: "Work was done.")
    limits = {"trigger": ("messages", summarise_at), "keep": ("messages", 1)}
    if name == "deep_agent":
        middleware = [DeepSummariser(writer, backend=backend, **limits), ReminderMiddleware(app.reminders)]
        app.graph = create_deep_agent(app.model, backend=backend, middleware=middleware, **app.storage)
    else:
        middleware = [FilesystemMiddleware(backend=backend), SummarizationMiddleware(writer, **limits)]
        app.graph = create_agent(app.model, middleware=[*middleware, ReminderMiddleware(app.reminders)], **app.storage)
    return app


def begin(name, release, folder):
    """A file is read, a summary drops that with the user's first words, and a loop begins."""
    app = coding_agent(name, release, folder, [READ, "Read.", "Noted."], summarise_at=999)
    app.say("Don't touch the archive.", durability="exit")
    app.say("Keep it short.", durability="exit")
    app = coding_agent(name, release, folder, ["Yes."], app.dump(whole=True), summarise_at=5)
    app.say("Still there?", durability="exit")
    app = coding_agent(name, release, folder, [LIST, LIST, ConnectionError()], app.dump(whole=True), summarise_at=999)
    try:
        app.say("Tidy the queries.", durability="exit")
    except ConnectionError:
        return app


def go_on(name, release, folder, stored):
    """Finish the turn, and then meet a second summary. Return the reminders' names in each request's new part."""
    script = [LIST, edit("loans", 1), edit("fines", 2), "Done."]
    first = coding_agent(name, release, folder, script, stored, summarise_at=999)
    first.run(None)
    second = coding_agent(name, release, folder, ["Bye."], first.dump(whole=True), summarise_at=5)
    second.say("Thanks.")
    return [*first.model.requests, *second.model.requests]


def names_told(request):
    last = max((index for index, message in enumerate(request) if message.type == "ai"), default=0)
    return sorted(re.findall('<system-reminder name="(.*?)"', "".join(one.text for one in request[last + 1 :])))
