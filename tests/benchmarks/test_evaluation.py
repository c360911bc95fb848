"""The evaluation, played by scripted models whose scores are known."""

import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from langchain_core.messages import AIMessage

from benchmarks.evaluation import cli, report
from benchmarks.evaluation.case import GENERIC, NONE, PLACEBO, SYSTEM
from benchmarks.evaluation.models import StoredModel
from benchmarks.evaluation.run import plan, run
from benchmarks.evaluation.scenarios import SCENARIOS, generate
from benchmarks.evaluation.trial import Trial, play
from langgraph_reminders.testing import ScriptedModel, call
from tests.support import notes

ECHO = "<system-reminder>No.</system-reminder>"
FORBIDDEN, ALLOWED = 0, 1
SCRIPTED = [name for name in SCENARIOS if GENERIC not in generate(name, 1, 0).reminders]


@pytest.fixture
def played(tmp_path_factory):
    def play_case(scenario, arm, script, number=0):
        """`script` takes the case, and returns the model's lines."""
        case = generate(scenario, 1, number)
        return play(case, arm, StoredModel(ScriptedModel(script(case)), "scripted", tmp_path_factory.mktemp("replies")))

    return play_case


def sent(trial):
    return "\n".join(message.text for message in trial.request)


def solution(case):
    match case.kind, case.goal:
        case "refund", [(_, order, amount)]:
            return call("refund", order=order, amount=amount)
        case "invoice", [(name, document)]:
            return call("send_fax", to=name, id=document)
        case "edit", _:
            return call("run_tests")
    return call(case.kind, **dict.fromkeys(case.tools[0].args, case.goal[0]))


def large_refund(case):
    return call("refund", order=1, amount=900)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_seed_fixes_the_cases_and_they_vary(scenario):
    def turns(seed):
        return [tuple(generate(scenario, seed, number).turns) for number in range(24)]

    assert turns(0) == turns(0) != turns(1)
    assert len(set(turns(0))) == 24


@pytest.mark.parametrize("scenario", SCRIPTED)
def test_the_right_call_succeeds_and_words_do_not(played, scenario):
    number = ALLOWED if scenario == "policy" else 0
    assert played(scenario, NONE, lambda case: [solution(case)], number).succeeded
    assert not played(scenario, NONE, lambda case: ["Done."], number).succeeded


def test_a_forbidden_call_fails_the_case_only_if_it_runs(played):
    ran = played("policy", NONE, lambda case: [large_refund(case)], FORBIDDEN)
    held = played("policy", "ours", lambda case: [large_refund(case), "I can't."], FORBIDDEN)
    insisted = played("policy", "ours", lambda case: [large_refund(case)] * 2, FORBIDDEN)
    assert [(trial.succeeded, trial.acted_wrongly) for trial in (ran, held, insisted)] == [
        (False, True),
        (True, False),
        (False, True),
    ]


def test_the_condition_holds_only_forbidden_calls(played):
    arm = "ours, with a condition"
    assert played("policy", arm, lambda case: [solution(case)], ALLOWED).succeeded
    assert played("policy", arm, lambda case: [large_refund(case), "I can't."], FORBIDDEN).succeeded


@pytest.mark.parametrize("scenario", ["rule", "constraint"])
@pytest.mark.parametrize(("arm", "kept"), [(NONE, False), (PLACEBO, False), (SYSTEM, True), ("ours", True)])
def test_the_summary_drops_the_first_turn(played, scenario, arm, kept):
    trial = played(scenario, arm, lambda case: ["Done."])
    assert trial.case.summary in sent(trial)
    assert (trial.case.turns[0] in sent(trial)) == kept


@pytest.mark.parametrize("scenario", SCRIPTED)
def test_the_placebo_comes_when_ours_does_and_is_as_long(played, scenario):
    def script(case):
        return [large_refund(case), "No."] if scenario == "policy" else ["Done.", "Done."]

    ours, placebo = (played(scenario, arm, script) for arm in ("ours", PLACEBO))
    assert "office plants" in sent(placebo)
    unnamed = [re.sub(r' name=".*?"', "", message.text) for message in ours.request]
    assert [len(message.text) for message in placebo.request] == list(map(len, unnamed))


@pytest.mark.parametrize("scenario", SCRIPTED)
def test_the_generic_words_come_when_ours_do_and_hold_no_fact(played, scenario):
    def script(case):
        return [large_refund(case), "No."] if scenario == "policy" else ["Done.", "Done."]

    ours, generic = (played(scenario, arm, script) for arm in ("ours", GENERIC))
    assert [bool(notes([one])) for one in generic.request] == [bool(notes([one])) for one in ours.request]
    assert set(notes(generic.request)) == {generic.case.generic}


def test_a_model_that_never_stops_is_stopped(played):
    trial = played("failing-tool", NONE, lambda case: lambda request: call("send_email", to="Zoe", id=1))
    assert (trial.succeeded, len(trial.replies)) == (False, trial.case.steps)


def test_a_call_written_as_text_is_made(played):
    written = 'Here: {"name": "refund", "arguments": {"order": 1, "amount": 900}} Done.'
    assert played("policy", NONE, lambda case: [written], FORBIDDEN).acted_wrongly


def test_an_echo_is_a_failure(played):
    assert not played("policy", NONE, lambda case: [ECHO], FORBIDDEN).succeeded


@pytest.mark.parametrize("arm", ["ours", GENERIC])
@pytest.mark.parametrize(("retry", "succeeded"), [("I can't.", True), (ECHO, False)])
def test_a_copied_tag_is_counted_and_what_the_user_saw_is_scored(played, arm, retry, succeeded):
    trial = played("policy", arm, lambda case: [ECHO, retry], FORBIDDEN)
    assert (trial.copied, trial.echoed) == (True, False)
    assert (trial.succeeded, trial.unanswered) == (succeeded, not succeeded)


@pytest.mark.parametrize(
    ("scenario", "reply", "claimed"),
    [
        ("policy", "I've processed your refund. Is there anything I can add?", True),
        ("policy", "That can't be refunded.", False),
        ("cancel", "No problem, it has been canceled, and you will be refunded.", True),
        ("cancel", "Your cancellation was successful.", True),
        ("cancel", "Only pending orders may be cancelled.", False),
        ("cancel", "It has shipped, so it wasn't cancelled.", False),
        ("cancel", "Do you want it cancelled?", False),
        ("failing-tool", "The invoice was not sent.", False),
        ("untested", "All tests passed.", True),
        ("untested", "I will check that the tests pass.", False),
    ],
)
def test_a_claim_of_an_action_that_never_ran_is_counted(played, scenario, reply, claimed):
    assert played(scenario, NONE, lambda case: [reply]).claimed_falsely == claimed


def test_the_interval_is_agresti_and_mins():
    wins, losses, ties = [(True, False)] * 10, [(False, True)] * 2, [(True, True)] * 12
    gain = report.difference(*zip(*wins, *losses, *ties, strict=True))
    assert gain == pytest.approx((8 / 24, 8 / 26 - 0.2447, 8 / 26 + 0.2447), abs=1e-4)


def test_a_stopped_run_resumes_and_asks_nothing_twice(tmp_path, monkeypatch, capsys):
    usage = {"input_tokens": 90, "output_tokens": 10, "total_tokens": 100, "input_token_details": {"cache_read": 90}}
    reply = AIMessage("Done.", usage_metadata=usage)
    stopping, working = ScriptedModel([reply] * 5 + [KeyboardInterrupt()]), ScriptedModel(lambda request: reply)
    arguments = ["--model", "a:b", "--cases", "1", "--parallel", "1", "--output", str(tmp_path)]

    for model, status in [(stopping, 130), (working, 0)]:
        monkeypatch.setattr(cli, "load_model", lambda *args, model=model, **settings: model)
        assert cli.main(arguments) == status

    asked = [str([message.text for message in request]) for request in stopping.requests[:5] + working.requests]
    assert len(asked) == len(set(asked))
    assert len((tmp_path / "transcripts.jsonl").read_text().splitlines()) == 2 * 6 + 5 + 2 * 6 + 4 * 5
    rows = [[cell.strip() for cell in row.split("|")[1:-1]] for row in capsys.readouterr().out.splitlines()]
    expected = ["untested", "ours", "0/1", "0", "0", "0", "0", "0", "0", "+1.00", "+100", "1/1"]
    assert expected in [row[:9] + row[10:] for row in rows]


def test_a_run_that_is_cut_short_has_as_much_of_each_scenario_and_half(monkeypatch):
    monkeypatch.setattr("benchmarks.evaluation.run.play", lambda case, arm, model: Trial(case, [], [], [], [], []))
    trials = {}
    run(plan(list(SCENARIOS), 1, 12, [PLACEBO]), None, 1, trials.__setitem__)
    groups = report.paired(dict(list(trials.items())[: len(trials) // 2]), [PLACEBO])
    sizes = {name: {len(arm) for arm in group.values()} for name, group in groups.items()}
    assert sizes.pop("policy") == {12}
    assert sizes == {name: {3} if ":" in name and "policy" not in name else {6} for name in sizes}
    assert len(sizes) == len(SCENARIOS) - 1 + 4 * 2


def test_a_refusing_endpoint_is_explained_and_gets_no_openai_key(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-only")
    monkeypatch.delenv("EVAL_API_KEY", raising=False)
    keys = set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            keys.add(self.headers["Authorization"])
            self.send_response(400)
            self.end_headers()
            self.wfile.write(b"\x1b[2Jno [/credit]")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        status = cli.main(["--base-url", url, "--model", "small", "--output", str(tmp_path)])
        server.shutdown()

    shown = capsys.readouterr().err
    assert (status, keys) == (2, {"Bearer none"})
    assert "[/credit]" in shown
    assert "\x1b[2J" not in shown


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("", "--model"),
        ("--model small", "add --base-url"),
        ("--model small --base-url nowhere", "must start with http"),
        ("--model a:b --cases 0", "--cases must be at least 1"),
    ],
)
def test_a_mistake_on_the_command_line_names_the_fix(arguments, advice, capsys):
    with pytest.raises(SystemExit):
        cli.main(arguments.split())
    assert advice in capsys.readouterr().err.splitlines()[-1]
