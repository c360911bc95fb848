import pytest

from langgraph_reminders import load_reminders
from langgraph_reminders.testing import ScriptedModel, call
from tests.support import Chat, follow

ON, OFF = "periodic_reminder = true", "periodic_reminder = false"


@pytest.fixture
def run(write):
    """Run a turn of 21 steps under some files, and return the reminder at each step that had one."""

    def run(*files, mode=None, **options):
        paths = [write(f"{number}.toml", text) for number, text in enumerate(files)]
        chat = Chat(load_reminders(*paths), follow([call("echo")] * 20), allow_switches=True, **options)
        chat.config["configurable"]["reminders"] = {"mode": mode}
        return {step: notes[0] for step, notes in enumerate(chat.say("Count the owls"), 1) if notes}

    return run


def advisor():
    return ScriptedModel(lambda _: "Keep counting.")


def test_without_a_model_the_goal_is_quoted(run):
    fired = run(ON)
    assert list(fired) == [5, 15]
    assert "Count the owls" in fired[5]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_model_that_is_known_only_later_writes_the_reminder(run, is_async):
    fired = run(ON, model=advisor(), is_async=is_async)
    assert list(fired) == [5, 20]
    assert "Keep counting." in fired[5]


def test_the_file_s_model_is_used_in_place_of_the_main_one(run, monkeypatch):
    chat_models = pytest.importorskip("langchain.chat_models")
    monkeypatch.setattr(chat_models, "init_chat_model", lambda name: ScriptedModel(lambda _: f"I am {name}."))
    main = advisor()
    assert "I am from:a-file." in run(ON, 'reminder_model = "from:a-file"', model=main)[5]
    assert not main.requests


def test_llm_mode_without_any_model_fails_when_built(run):
    with pytest.raises(ValueError, match="needs a model"):
        run('reminder_mode = "LLM"')


@pytest.mark.parametrize(
    ("files", "steps"),
    [
        ([""], []),
        (['reminder_model = "a:b"'], []),
        ([ON, OFF], []),
        ([OFF, ON], [5, 20]),
        ([ON, 'reminder_mode = "off"'], []),
        (['reminder_mode = "off"', ON], [5, 20]),
        (['reminder_mode = "llm"', 'reminder_mode = "first"'], [5, 15]),
        (['reminder_mode = "first"', ON], [5, 15]),
        ([OFF, 'reminder_mode = "first"'], [5, 15]),
        ([f'{OFF}\nreminder_mode = "first"'], []),
        ([ON, '[[prebuilt]]\nuse = "periodic_reminder"\nfirst_after = 2', 'reminder_model = "a:b"'], [2, 12]),
        (['[[prebuilt]]\nuse = "periodic_reminder"\nmode = "First"', OFF], []),
    ],
)
def test_later_files_override_earlier_ones(run, files, steps):
    assert list(run(*files, model=advisor())) == steps


def test_a_run_can_switch_a_mode_but_not_add_the_reminder(run):
    assert "echo" in run('reminder_mode = "off"', mode="context")[5]
    assert run(ON, mode="off", model=advisor()) == {}
    assert run(OFF, mode="context") == {}
