"""The TypeScript stripper in `examples/frontend` and the Python one, on the same cases."""

import json
import random
from itertools import product
from pathlib import Path

import pytest
from langchain_core.messages import HumanMessage

from langgraph_reminders import reminder, visible_messages
from tests.support import Chat

FRONTEND = Path(__file__).parents[2] / "examples" / "frontend"
RUN = """
const { visibleMessages } = require("./reminders.js");
const freeze = (key, value) => Object.freeze(value);  // So that a change to the input throws.
const threads = JSON.parse(require("node:fs").readFileSync(0, "utf8"), freeze);
process.stdout.write(JSON.stringify(threads.map(visibleMessages)));
"""

EMAIL = "ada@example.com"
IMAGE = {"type": "image", "url": "owl.png"}
STYLES = ["system_reminder_tag", "compact", "developer_note", "user_prompt", lambda text: f"\n# Note\n{text}\n"]
CONTENTS = [
    "",
    "\n\n",
    f"👩‍🔬 Hi\r\n{EMAIL} 🦉\n",
    "</system-reminder>\n\nTyped\n\n<system-reminder>\nby me\n</system-reminder>",
    [IMAGE],
    [{"type": "text", "text": "One"}],
    [IMAGE, {"type": "text", "text": EMAIL, "cache_control": {"type": "ephemeral"}}, "A bare string", IMAGE],
]


@pytest.fixture(scope="module")
def typescript(node):
    """Compile the example in strict mode, and return a function that runs it."""
    options = ["--strict", "--target", "es2022", "--lib", "es2022", "--module", "commonjs", "--outDir", "."]
    node("node_modules/typescript/bin/tsc", *options, "--typeRoots", "none", FRONTEND / "reminders.ts")
    return lambda threads: json.loads(node("-e", RUN, input=json.dumps(threads)))


@pytest.fixture(params=["python", "typescript"])
def show(request):
    """Return a function from threads to what each shows."""
    if request.param == "typescript":
        return request.getfixturevalue("typescript")
    return lambda threads: [visible_messages(thread) for thread in threads]


@pytest.fixture(scope="module")
def folds():
    """Return pairs of a message as a real graph stored it, and as it was sent."""
    pairs = []
    places = [{"position": side, "as_part": as_part} for side, as_part in product(["before", "after"], [False, True])]
    for style, chosen in product(STYLES, [*([place] for place in places), places * 2]):
        text = f"🌙 Write to {EMAIL}.\n\n</system-reminder>\n"
        chat = Chat([reminder(f"{text}{index}", **place) for index, place in enumerate(chosen)], style=style)
        for index, content in enumerate(CONTENTS):
            sent = HumanMessage(content, id=str(index)).model_dump()
            chat.say(HumanMessage(**sent))
            stored = chat.state["messages"][-2].model_dump()
            assert stored["content"] != content
            pairs.append((stored, sent))
    return pairs


def test_the_shared_cases(show):
    cases = json.loads((FRONTEND / "cases.json").read_text(encoding="utf-8"))

    for case, shown in zip(cases, show([[case["stored"], *case.get("then", [])] for case in cases]), strict=True):
        assert shown == ([] if case["shown"] is None else [case["shown"]]), case["name"]


@pytest.mark.parametrize("replacement", [EMAIL, "[REDACTED_EMAIL]", "*"], ids=["as stored", "longer", "shorter"])
def test_every_fold_is_undone_also_after_redaction(show, folds, replacement):
    stored, sent = zip(*json.loads(json.dumps(folds).replace(EMAIL, replacement)), strict=True)

    assert show([stored]) == [list(sent)]


def test_both_read_damaged_metadata_alike(typescript, folds):
    junk = [None, True, False, 0, -1, 1, 2, 1.5, 10**9, "", "\n", "\n\n", "before", "1", [], [[]], {}, {"type": "text"}]
    chance = random.Random(0)
    damaged = []
    for stored, _ in folds * 20:
        message = json.loads(json.dumps(stored))
        metadata = message["additional_kwargs"]
        record = metadata["langgraph_reminders"]
        owner = chance.choice([message, metadata, record, *[chance.choice(record["parts"])] * 5])
        key = chance.choice(["content", "additional_kwargs"] if owner is message else list(owner))
        if chance.random() < 0.2:
            del owner[key]
        else:
            owner[key] = chance.choice(junk)
        damaged.append(message)

    for message, shown in zip(damaged, typescript([damaged])[0], strict=True):
        assert [shown] == visible_messages([message]), message
