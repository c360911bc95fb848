"""What all prebuilt reminders share."""

from datetime import timedelta

import pytest
from langgraph.store.memory import InMemoryStore

from langgraph_reminders import Reminders, prebuilt
from langgraph_reminders.prebuilt import date_reminder, failure_spiral, loop_reminder, post_compaction
from langgraph_reminders.predicates import after_turn, first
from tests.prebuilt.stage import Stage, use

NAMES = {**vars(prebuilt), "timedelta": timedelta, "store": InMemoryStore(), "first": first, "Reminders": Reminders}
FAILED = use("bash", failed=True)


async def in_turn(ctx):
    return f"turn {ctx.turn}"


@pytest.mark.parametrize(("text", "sent"), [('{tool} x{count} {"a": 1}', '`bash` x2 {"a": 1}'), (in_turn, "turn 1")])
def test_a_text_can_be_replaced(text, sent):
    chat = Stage(lambda: failure_spiral(after=2, text=text))
    chat.say()
    assert chat.steps([FAILED] * 2) == {2: [sent]}


def test_a_further_condition_and_limits_apply(stage):
    chat = stage(lambda: date_reminder(when=after_turn(1), max_fires=1, target="steer", name="today"))
    assert [chat.say(), chat.run(FAILED), chat.say(), len(chat.run(FAILED))] == [[], [], [], 1]
    assert 'name="today"' in chat.model.requests[-1][-1].text
    chat.clock.advance(timedelta(days=1))
    assert chat.run(FAILED) == []


def test_explain_gives_the_reason_for_silence():
    chat = Stage(lambda: [failure_spiral(), failure_spiral("search"), loop_reminder(), post_compaction()])
    chat.say()
    chat.graph.interrupt_before_nodes = ["post"]
    chat.run(FAILED)
    assert chat.explain() == [
        "<the tool has failed 3 times in a row> is false",
        "tool_output('search') is false",
        "<the latest calls make a new loop> is false",
        "compacted() is false",
    ]


@pytest.mark.parametrize(
    "source",
    [
        "[temporal_reminder(), temporal_reminder('Asia/Tokyo'), season_reminder(hemisphere='south')]",
        "[periodic_reminder(), periodic_reminder('A'), periodic_reminder('B'), pinned('A'), pinned('B')]",
        "[tool_reminder('a', 'A'), tool_reminder('a', 'B'), tool_reminder('a', 'A', first()), tool_reminder('b', 'A')]",
        "[coding_reminders(), failure_spiral(), failure_spiral(['a', 'b']), loop_reminder(), denied_reminder()]",
        "[requires_prior('a', 'b', 'id'), requires_prior('a', 'c', 'id'), todo_reminder(), todo_reminder('plan')]",
        "[plan_mode(), plan_mode('mode', value='plan'), *(mode_reminder('mode', {'enter': v}, value=v) for v in 'ab')]",
        "[budget_reminder(tokens=9), budget_reminder(steps=9), context_large(), context_large(9)]",
        "[inbox_reminder(), inbox_reminder(('jobs',)), skills_reminder([]), skills_reminder(state_key='more')]",
    ],
)
def test_declaring_one_twice_gives_distinct_and_stable_names(source):
    names, again = ([one.name for one in Reminders(eval(source, NAMES))] for _ in range(2))
    assert all(names)
    assert names == again


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("date_reminder('Mars/Olympus')", "date_reminder(): tz must be a time zone"),
        ("season_reminder(hemisphere='east')", "season_reminder(): hemisphere must be 'north' or 'south'"),
        ("temporal_reminder(name='a')", "temporal_reminder(): five reminders can't share one name"),
        ("locale_reminder(cooldwn=1)", "'locale' takes no argument 'cooldwn'"),
        ("time_reminder(cooldown=-1)", "'time': cooldown can't be negative"),
        ("year_reminder(text=' ')", "'year': text is empty"),
        ("month_reminder(when=first)", "'month': when must be a predicate, not its factory"),
        ("failure_spiral(text='{tools}')", "placeholder {tools}; it knows {tool}, {count}, {advice}"),
        ("periodic_reminder(' ')", "periodic_reminder(): generator must be"),
        ("periodic_reminder(lambda ctx: 'x')", "generator must be a text, or a function of (ctx, step, messages)"),
        ("periodic_reminder(every_n_steps=0)", "periodic_reminder(): every_n_steps must be"),
        ("periodic_reminder(goal='last')", "periodic_reminder(): goal must be 'first'"),
        ("periodic_reminder(mode='on')", "periodic_reminder(): mode must be 'off'"),
        ("Reminders(periodic_reminder(LLMReminderGenerator()))", "'periodic': it needs a model"),
        ("LLMReminderGenerator(3)", "LLMReminderGenerator(): model must be"),
        ("LLMReminderGenerator(timeout=5)", "LLMReminderGenerator(): timeout must be a timedelta"),
        ("LLMReminderGenerator(timeout=timedelta())", "timeout must be a timedelta above zero"),
        ("transcript_generator(0)", "transcript_generator(): max_recent must be"),
        ("pinned('')", "text is empty"),
        ("pinned({})", "text is empty"),
        ("todo_reminder(after_steps=0)", "todo_reminder(): after_steps must be"),
        ("mode_reminder('mode', {'exit': 'Bye.'})", "mode_reminder(): texts must be a mapping from any of"),
        ("plan_mode(subagent='yes')", "plan_mode(): subagent must be True or False"),
        ("verify_before_finish(changed=3)", "verify_before_finish(): changed must be"),
        ("inbox_reminder('acme')", "inbox_reminder(): namespace must be a tuple"),
        ("notify(None, 't', 'a')", "notify(): store must be"),
        ("notify(store, None, 'a')", "notify(): thread_id must be"),
        ("notify(store, 't', 'a' * 10_001)", "notify(): text must be 1 to 10,000 characters"),
        ("anotify(store, 't', ' ')", "anotify(): text must be"),
        ("tool_reminder('', 'a')", "tool_reminder(): tool must be"),
        ("loop_reminder(1)", "loop_reminder(): times must be"),
        ("requires_prior('a', 'b', '')", "requires_prior(): key must be"),
        ("ReminderTracker(repeat_after=0)", "ReminderTracker(): repeat_after must be"),
        ("file_churn(0)", "file_churn(): after must be"),
        ("file_empty(pattern='(')", "file_empty(): pattern must be a valid regular expression"),
        ("file_changed({})", "file_changed(): version must be a function"),
        ("coding_reminders(text='a')", "coding_reminders(): text can't apply to a whole set"),
        ("token_usage([50])", "token_usage(): shares must be"),
        ("Reminders(token_usage())", "'token-usage': it needs the size of the context window"),
        ("budget_reminder()", "budget_reminder(): give exactly one of"),
        ("budget_reminder(cost=5)", "input_price= and output_price= go together"),
        ("session_resumed(3600)", "session_resumed(): idle must be a timedelta"),
        ("skills_reminder('skills/')", "To read a folder, use load_skills()"),
        ("skills_reminder([{'name': 'a'}])", "has no description"),
        ("skills_reminder([], threshold=2)", "skills_reminder(): threshold must be a number from 0 to 1"),
        ("skills_reminder(threshold=2)", "skills_reminder(): threshold must be a number from 0 to 1"),
        ("skills_reminder([], state_key='a')", "skills_reminder(): give either"),
    ],
)
def test_a_bad_argument_fails_at_build_time_and_names_itself(source, complaint):
    with pytest.raises((TypeError, ValueError)) as raised:
        eval(source, NAMES)
    assert complaint in str(raised.value)
