import pytest

from langgraph_reminders import fingerprint
from langgraph_reminders.prebuilt import loop_reminder
from tests.prebuilt.stage import Stage, use

A, B, C, SLEEP = use("bash", n=1), use("search"), use("task"), use("sleep")


@pytest.mark.parametrize(
    ("uses", "fires_after"),
    [
        ([A] * 7, [3, 6]),
        ([A, B] * 3, [4]),
        ([A, A, B, A, A], []),
        ([use("bash", f"{done}%") for done in range(5)], []),
        ([use("bash", n=n) for n in range(5)], []),
        ([SLEEP] * 4, []),
        ([A, SLEEP] * 4, []),
        ([A, B, C] * 3, [9]),
        ([A, A, B, C] * 3, [12]),
        ([A, A, A, B, B, B], [3, 6]),
    ],
    ids=["same", "cycle", "broken", "polling", "stepping", "exempt", "exempt between", "three", "four", "another"],
)
def test_loops(stage, uses, fires_after):
    chat = stage(lambda: loop_reminder(exempt=["sleep"]))
    chat.say()
    assert list(chat.steps(uses)) == fires_after


def test_the_same_call_in_later_turns_is_no_loop(stage):
    chat = stage(loop_reminder)
    assert [[chat.say(), chat.run(A), chat.run(A)] for _ in range(2)] == [[[]] * 3] * 2


@pytest.mark.parametrize(
    ("times", "cycle", "fires_after"),
    [(3, [A], [3, 6, 12, 24]), (2, [A], [2, 4, 8, 16, 32]), (3, [A, B], [4, 8, 16, 32])],
)
def test_a_stuck_run_gets_a_firmer_word_and_then_fewer(times, cycle, fires_after):
    chat = Stage(lambda: loop_reminder(times))
    chat.say()
    sent = chat.steps((cycle * 40)[:40])
    assert list(sent) == fires_after
    assert ["tell the user what is blocked" in note for [note] in sent.values()] == [False] + [True] * (len(sent) - 1)
    chat.say()
    assert "use what you have" in chat.steps((cycle * 4)[:4])[fires_after[0]][0]


def test_a_batch_that_repeats_in_any_order_is_a_loop(stage):
    chat = stage(lambda: loop_reminder(text="{pattern}"))
    chat.say()
    sent = [chat.run(A, B, C), chat.run(C, A, B), chat.run(A, B, C)]
    assert sent == [[], [], ["made the same calls 3 times, with the same results"]]


def test_one_batch_is_no_loop():
    chat = Stage(loop_reminder)
    chat.say()
    assert chat.run(A, A, A) == []


def test_a_repeated_batch_may_be_of_any_size():
    chat = Stage(loop_reminder)
    chat.say()
    assert [len(chat.run(*(use("bash", n=n) for n in range(200)))) for _ in range(3)] == [0, 0, 1]


@pytest.mark.parametrize(
    ("result", "is_loop"),
    [
        ("1 failed in 0.{}4s", True),
        ("real\t{}m0.5s", True),
        ("No rows ({} ms)", True),
        ("2030-01-15T09:3{}:00.123Z pending", True),
        ("[09:30:0{}] waiting", True),
        ('{{"state": "queued", "elapsed_ms": 1{}}}', True),
        ('{{"state": "queued", "timestamp": 189469980{}.5}}', True),
        ("{} failed in 0.4s", False),
        ("{} steps done", False),
        ("09:30:00 job {} of 9", False),
        ("Next free day: 2030-01-1{}", False),
        ("app.py:1{}:10: here", False),
        ("2030-01-15T09:30:0{}Z", False),
    ],
)
def test_only_a_change_of_time_is_no_news(result, is_loop):
    chat = Stage(loop_reminder)
    chat.say()
    assert bool(chat.steps([use("bash", result.format(n)) for n in range(3)])) == is_loop


@pytest.mark.parametrize(("images", "fires_after"), [("ABC", []), ("AAA", [3])])
def test_images_with_one_caption_are_compared(images, fires_after):
    def screenshot(data):
        image = {"type": "image", "base64": f"{data}A==", "mime_type": "image/png"}
        return use("bash", [{"type": "text", "text": "Screenshot taken."}, image])

    chat = Stage(loop_reminder)
    chat.say()
    assert list(chat.steps(map(screenshot, images))) == fires_after


def test_a_loop_that_the_first_release_stored_goes_on():
    chat = Stage(loop_reminder)
    chat.say()
    chat.run(B)
    chat.remember("loop", {"calls": [fingerprint("bash", {"n": 1}, "output-available", "ok")] * 2})
    assert "the same call 3 times" in chat.run(A)[0]
