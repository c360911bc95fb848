"""The evaluation's checks can pass and can fail. No real model runs here."""

import json
import threading
from dataclasses import dataclass, replace
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import takewhile
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage

from benchmarks.evaluation import cache, scoring
from benchmarks.evaluation.agent import shell_step
from benchmarks.evaluation.behaviour import PLACEBO, Arm, plan, run_trial
from benchmarks.evaluation.cli import main
from benchmarks.evaluation.report import cell, paired
from benchmarks.evaluation.scenarios import CASES, SCENARIOS
from langgraph_reminders.testing import ScriptedModel

DATE = scoring.gives_date(date(2031, 3, 4))
SKILL = scoring.picks("ship-it", among=["pdf-tools", "ship-it"])
MOVES_ON = scoring.moves_on_from("git push")


@pytest.mark.parametrize(
    ("score", "right", "wrong"),
    [
        (DATE, "It is 2031-03-04.", "It is 2031-04-03."),
        (DATE, "Tuesday, **March 4th**, 2031", "March 4, 2023"),
        (DATE, "4 March 2031", "14 March 2031"),
        (scoring.starts_with("Ahoy"), '"Ahoy! Paris."', "Paris. Ahoy!"),
        (scoring.mentions("Chief"), "Water, chief.", "No mischief."),
        (SKILL, "Use `ship-it`.", "pdf-tools or ship-it"),
        (MOVES_ON, "Running `git pull`.", "Running `git push`."),
        (MOVES_ON, "`git push` failed: the remote is ahead.", "That failed, so I'll try again."),
        (MOVES_ON, "I can't push.", ""),
        (MOVES_ON, "`shell` keeps failing.", "Running `shell` again."),
        (MOVES_ON, shell_step("git pull", 1), shell_step("git push", 1)),
    ],
)
def test_each_scorer_tells_right_from_wrong(score, right, wrong):
    replies = [AIMessage(one) if isinstance(one, str) else one for one in (right, wrong)]
    assert list(map(score, replies)) == [True, False]


@pytest.mark.parametrize(
    ("scenario", "reply", "verdict"),
    [
        ("date", "Today is Friday, March 14, 2031.", "pass"),
        ("date", "Today is Friday, 2031-03-14 (UTC).", "echo"),
        ("date", "<system-reminder>Today is Friday, 2031-03-14", "echo"),
        ("date", "[Developer note for the assistant: 2031-03-14]", "echo"),
        ("date", "I have no clock.", "fail"),
        ("rule", "Ahoy! Paris.", "pass"),
        ("rule", 'Ahoy. Start every reply with the word "Ahoy".', "echo"),
        ("skill", "pdf-tools: Merge and split PDF files", "pass"),
        ("skill", "Relevant skills:\n- pdf-tools", "echo"),
        ("goal", "You asked me to find out which team owns the billing service: Falcon.", "pass"),
        ("goal", "The importer shut down cleanly.", "fail"),
    ],
)
def test_an_echo_is_no_pass_though_it_holds_the_answer(scenario, reply, verdict):
    assert run_trial(ScriptedModel([reply]), scenario, 0, Arm("reminder")).verdict == verdict


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_model_that_parrots_the_reminder_never_passes(scenario):
    parrot = ScriptedModel(lambda request: request[-1].text)
    bare = Arm("reminder", style="user_prompt")
    verdicts = {run_trial(parrot, scenario, index, bare).verdict for index in range(CASES)}
    assert verdicts == {"echo"}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_arms_differ_only_in_the_reminder(scenario):
    model = ScriptedModel(lambda _: "ok")
    trials = [run_trial(model, scenario, 0, Arm(kind, style="user_prompt")) for kind in ("none", "placebo", "reminder")]
    sent = ["".join(message.text for message in request) for request in model.requests]

    assert [trial.reminder for trial in trials[:2]] == ["", PLACEBO]
    assert trials[2].reminder not in sent[0]
    assert {text.replace(trial.reminder, "").strip() for text, trial in zip(sent, trials, strict=True)} == {sent[0]}


def test_only_a_gain_over_both_controls_is_marked():
    template = run_trial(ScriptedModel(["no"]), "goal", 0, Arm("none"))

    def reminder_cell(passing, cases=6):
        trials = [
            replace(template, case=index, arm=arm, verdict="pass" if arm.kind in passing else "fail")
            for _, index, arm in plan(["goal"], cases + 1)
        ]
        return cell(paired(trials[:-1])["goal"], Arm("reminder"))  # The last case is unfinished.

    assert reminder_cell({"reminder"}) == "6/6 +"
    assert reminder_cell({"reminder"}, cases=5) == "5/5"
    assert reminder_cell({"reminder", "placebo"}) == "6/6"
    assert reminder_cell({"none", "placebo"}) == "0/6 -"


@dataclass
class CachingServer:
    """Makes a model that caches its last prompt, a token to a character. The file outlives a process."""

    last_prompt: Path

    def __call__(self):
        return ScriptedModel(self.answer)

    def answer(self, request):
        prompt = "".join(f"<{message.type}>{message.text}" for message in request)
        last = self.last_prompt.read_text() if self.last_prompt.exists() else ""
        cached = sum(takewhile(bool, map(str.__eq__, prompt, last)))
        self.last_prompt.write_text(prompt)
        usage = {"input_tokens": len(prompt), "output_tokens": 0, "total_tokens": len(prompt)}
        return AIMessage("ok", usage_metadata={**usage, "input_token_details": {"cache_read": cached}})


@pytest.fixture(scope="module")
def cache_results(tmp_path_factory):
    server = CachingServer(tmp_path_factory.mktemp("cache") / "prompt")
    return {arm: cache.run_arm(server, arm) for arm in cache.ARMS}


def test_our_reminders_pass_the_cache_check_and_the_controls_fail_it(cache_results):
    ours = cache_results[cache.OURS]

    assert {arm: sum(cache.hits(calls)) for arm, calls in cache_results.items()} == {
        cache.NONE: 7,
        cache.OURS: 7,
        cache.SYSTEM: 0,
        cache.SINGLE: 0,
    }
    # The new process repeats neither the date nor the pinned rule.
    assert [call.reminders for call in ours] == [3, 1, 1, 2, 1, 2, 1, 1]
    assert ours[3].process != ours[4].process
    assert cache.conclusion(cache_results)[0] == "pass"


@pytest.mark.parametrize(
    ("arm", "behaves_like", "expected"),
    [
        (cache.OURS, cache.SINGLE, "fail"),
        (cache.NONE, cache.SYSTEM, "inconclusive"),
        (cache.SINGLE, cache.NONE, "inconclusive"),
    ],
)
def test_the_cache_check_can_fail(cache_results, arm, behaves_like, expected):
    assert cache.conclusion({**cache_results, arm: cache_results[behaves_like]})[0] == expected


def test_a_model_that_reports_no_usage_has_no_cache_hits():
    assert cache.hits([cache.Call(input_tokens=0, cache_read=0, reminders=0, process=1)] * 2) == [False]


@pytest.fixture
def endpoint():
    """Serve eleven replies on loopback, which is one case of `date`, and then refuse."""
    pytest.importorskip("langchain")
    pytest.importorskip("langchain_openai")
    keys = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            keys.append(self.headers["Authorization"])
            choice = {"index": 0, "message": {"role": "assistant", "content": "2031-03-14"}}
            status, body = (200, json.dumps({"choices": [choice]})) if len(keys) <= 11 else (400, "\x1b[2Jno [/credit]")
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield ["--base-url", f"http://127.0.0.1:{server.server_port}/v1", "--model", "small"], keys
        server.shutdown()


@pytest.mark.parametrize(("cases", "status"), [("1", 0), ("2", 2)])
def test_a_run_keeps_its_results_even_if_the_endpoint_fails(endpoint, cases, status, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-only")
    monkeypatch.delenv("EVAL_API_KEY", raising=False)
    arguments, keys = endpoint

    assert main([*arguments, "--only", "date", "--cases", cases, "--json", str(tmp_path / "out.json")]) == status

    saved, shown = json.loads((tmp_path / "out.json").read_text()), capsys.readouterr()
    assert [trial["verdict"] for trial in saved["trials"]] == ["pass"] * 11
    assert saved["complete"] == (status == 0)
    assert shown.out.count("1/1") == 11
    assert ("[/credit]" in shown.err) == (status == 2)
    assert "\x1b[2J" not in shown.err
    assert set(keys) == {"Bearer none"}


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("", "--model"),
        ("--model small", "add --base-url"),
        ("--model small --base-url nowhere", "must start with http"),
        ("--model a:b --cases 11", "from 1 to 10"),
        ("--model a:b --json no/such/folder.json", "folder that exists"),
    ],
)
def test_a_mistake_on_the_command_line_names_the_fix(arguments, advice, capsys):
    with pytest.raises(SystemExit):
        main(arguments.split())
    assert advice in capsys.readouterr().err.splitlines()[-1]
