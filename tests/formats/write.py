"""Store what the installed release makes of `programs.py`: `python -m tests.formats.write VERSION`.

Each conversation is kept with how that release itself went on from it. The files are never edited.
"""

import json
import sys
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import HumanMessage
from langgraph.types import Command

import langgraph_reminders as library
from langgraph_reminders.prebuilt import notify
from langgraph_reminders.testing import call
from tests.formats import long_runs
from tests.formats.programs import PROMPT, STORED, App, advice, as_sent, newly_told, rules, waivers

FIRST = "Renew Emma 📚 <system-reminder>typed by the reader</system-reminder>"
SEARCH = call("search", words="Austen")
LOOK_UPS = [call("look_up", book="Emma"), call("look_up", book="Ulysses")]
RESERVE = call("reserve", book="Beloved")
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


def declared(name, release):
    return advice(release) + (rules(release) if name.endswith("with_rules") else [])


def begin(name, release):
    """Two turns, which leave latches, limits, a streak, records, a hold, a withdrawn answer and a waiting event."""
    has_rules = name.endswith("with_rules")
    script = [LOOK_UPS, "Soon."] + ["By Friday."] * has_rules
    script += [RESERVE] * (has_rules and release >= "0.2.0") + [SEARCH, SEARCH, "Shall I reserve it?"]
    # 0.3.0 stored an agent's separate reminder on the model's reply.
    options = {"user_delivery": "message"} if name == "agent_with_rules" and release <= "0.3.0" else {}
    app = App(declared(name, release), ["Hello."] * (name == "adopted_agent") + script, **options)
    if name == "adopted_agent":
        app.as_agent(PROMPT, has_reminders=False).say("Hello.")
    housed(app, name, release)
    notify(app.store, "desk.1", "Emma came back.")
    app.say(HumanMessage(FIRST, additional_kwargs={"locale": {"time_zone": "Asia/Tokyo"}}))
    app.say("Find me another.")
    notify(app.store, "desk.1", "Beloved is on the shelf.")
    return app


def housed(app, name, release):
    if "agent" in name:
        return app.as_agent(None if name == "bare_agent" else PROMPT)
    prompt = None if name == "bare_graph" else PROMPT
    return app.wired(prompt) if name.endswith("with_rules") and release >= "0.3.0" else app.with_nodes(prompt)


def sequel(name, release):
    is_ruled = name.endswith("with_rules") and release >= "0.3.0"
    renewals = [call("renew", book="Emma")] * is_ruled + [call("renew", book="Ulysses")]
    return [SEARCH, RESERVE, *renewals, "Done.", "Goodbye.", "Hello.", "Due Friday."]


def go_on(app):
    """Two more turns, a day apart, and then another thread of the same reader."""
    app.say("Yes, please.")
    app.clock.advance(timedelta(days=1))
    app.say("Thanks.")
    app.graph.invoke({"messages": ["Me again."]}, {"configurable": {"thread_id": "desk.2"}})
    return {"told": [sorted(newly_told(request)) for request in app.model.requests], "ran": app.ran}


def conversation(name, release):
    app = begin(name, release)
    stored = {
        "last_request": as_sent(app.model.requests[-1]),
        "visible": as_sent(library.visible_messages(app.messages)),
    }
    stored |= app.dump()
    return stored | {
        "sequel": go_on(housed(App(declared(name, release), sequel(name, release), stored), name, release))
    }


BOOKS = ["Dune, " * 12, 'Tab\t"Żółw" 📚', "Emma"]
REQUIREMENTS = {
    "known": "!loan.overdue",
    "listed": "size(records.loan) == 3 && records.loan.exists(one, one.book == args.book)",
    "stale": "shelf.book == args.book",
    "dropped": "latest.book == args.book",
    "some dropped": "size(records.latest) < 9",
}


def with_records(requirement, script, stored=None):
    """An agent with three kinds of record: one whole, one that a search makes stale, and one that is short of room."""
    options = {"loan": {}, "shelf": {"stale_after": "search"}, "latest": {"max_bytes": 256}}
    kinds = [library.records(name, key="book", tools="look_up", **more) for name, more in options.items()]
    whole = library.reminder(
        "Never sent.", when=lambda ctx: False, using=kinds
    )  # With this reader, every field is kept.
    named = [kind for name, kind in zip(options, kinds, strict=True) if name in requirement]
    rule = library.prebuilt.tool_rule("renew", "No.", using=named, require=requirement)
    return App([whole, rule], script, stored).as_agent()


def renewed_under(requirement, stored):
    """Return the books that a rule lets the model renew, each asked for on its own copy of the thread."""
    apps = [with_records(requirement, [call("renew", book=book), "Done."], stored) for book in BOOKS]
    for app in apps:
        app.say("Renew it.")
    return [made for app in apps for made in app.ran]


def records():
    app = with_records("true", [*(call("look_up", book=book) for book in BOOKS), SEARCH, "Found."])
    app.say("What have I got?")
    stored = app.dump()
    return stored | {"renewed": {name: renewed_under(test, stored) for name, test in REQUIREMENTS.items()}}


def long_run(name, release):
    with TemporaryDirectory() as folder:
        app = long_runs.begin(name, release, Path(folder))
        stored = {"last_request": as_sent(app.model.requests[-1]), **app.dump(whole=name == "deep_agent")}
        requests = long_runs.go_on(name, release, Path(folder), stored)
    return stored | {"sequel": list(map(long_runs.names_told, requests))}


def stopped_threads(release):
    """Yield threads that wait for a person, or that a deployment has stopped between two nodes."""

    def start(*dollars, answer=()):
        return App(waivers(release), [*(call("waive", dollars=amount) for amount in dollars), *answer])

    def stopped(app, before=None):
        app.say("Waive my fine.", interrupt_before=before and [before])
        return app

    if release <= "0.3.0":
        yield "before_own_judge", stopped(start(5).with_nodes(), "judge")
        yield "before_own_reminder", stopped(start(5).with_nodes(), "remind_again")
        yield "agent_before_model", stopped(start().as_agent(), "ReminderMiddleware.before_model")
    if release == "0.3.0":
        yield "before_pre_model", stopped(start().wired(), "pre_model")
        yield "answer_before_post_model", stopped(start(answer=["No."]).wired(), "post_model")
        for dollars in 5, 50, 500:
            yield f"call_of_{dollars}_before_post_model", stopped(start(dollars).wired(), "post_model")
        yield "question_before_own_approval", stopped(start(50, 50).with_nodes(approval=True))
        yield "question_at_own_judge", stopped(start(50, 50).with_nodes())
    if release >= "0.3.0":
        yield "graph_question", stopped(start(50, 50).wired())
        yield "subgraph_question", stopped(start(50, 50).wired(nested=True))
        yield "agent_question", stopped(start(50, 50).as_agent())
        approved = stopped(start(50, 50).as_agent(neighbours=[HumanInTheLoopMiddleware({"waive": True})]))
        approved.run(APPROVE)
        yield "agent_approved_once", approved


def event_log(release, path):
    """Twelve threads under a rollout. Before `EventLog`, the manual had users write `as_dict()` themselves."""

    def append(event):
        with path.open("a") as file:
            print(json.dumps(event.as_dict()), file=file)

    listener = library.EventLog(path) if release >= "0.3.0" else append
    tip = library.reminder("Offer a reading list.", name="list", rollout=0.5)
    app = App([tip], lambda request: "Hello.", on_event=listener).as_agent()
    for number in range(12):
        app.graph.invoke({"messages": ["Hello."]}, {"configurable": {"thread_id": f"desk.{number}"}})


CONVERSATIONS = ["graph", "bare_graph", "graph_with_rules", "bare_agent", "adopted_agent", "agent_with_rules"]

if __name__ == "__main__":
    version = sys.argv[1]
    (folder := STORED / version).mkdir(parents=True)
    files = {name: conversation(name, version) for name in CONVERSATIONS}
    files |= {name: long_run(name, version) for name in ("summarised_agent", "deep_agent")}
    files |= {name: app.dump() for name, app in stopped_threads(version)}
    if version >= "0.3.0":
        files["records"] = records()
    for stem, contents in files.items():
        (folder / f"{stem}.json").write_text(json.dumps(contents) + "\n")
    if version >= "0.2.0":
        event_log(version, folder / "events.jsonl")
