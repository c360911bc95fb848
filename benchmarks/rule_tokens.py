"""What rule files cost a coding agent: `python -m benchmarks.rule_tokens [--repo CHECKOUT] [--runs N]`.

A `deepagents` agent follows a script of 50 steps and is summarised three times. It has five tasks of ten steps, each in
a folder that is drawn at random from those with an `AGENTS.md`. A token is four characters, tool definitions included.
To measure a release, put its source first on `PYTHONPATH` and run this file by its path.
"""

import argparse
import json
import random
import re
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from deepagents import create_deep_agent
from deepagents.backends import CompositeBackend, FilesystemBackend, StateBackend
from deepagents.middleware.summarization import SummarizationMiddleware
from langchain.agents.middleware import wrap_model_call
from langchain_core.utils.function_calling import convert_to_openai_tool

from langgraph_reminders import SYSTEM_PROMPT_NOTE, Reminders
from langgraph_reminders.middleware import ReminderMiddleware
from langgraph_reminders.prebuilt import rule_files
from langgraph_reminders.testing import ScriptedModel, call

TASKS, SUMMARIES = 5, (13, 26, 39)
OURS = re.compile(r"<system-reminder[^>]*>\n.*?</system-reminder>", re.DOTALL)
# The sizes of the rule files in langchain-ai/deepagents at 23b83ad, the root's first.
SIZES = [
    10018,
    24107,
    10690,
    9169,
    2032,
    2029,
    1939,
    1744,
    1729,
    1729,
    1145,
    1044,
    705,
    172,
    169,
    60,
    35,
    35,
    30,
    13,
    13,
    3,
]


def generate(root: Path) -> None:
    for number, size in enumerate(SIZES):
        folder = root / (f"libs/part{number}" if number else "")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "AGENTS.md").write_text(
            "".join(f"{number}: convention {n} of this part.\n" for n in range(999))[:size]
        )
        for name in "abcd":
            (folder / f"{name}.py").write_text("".join(f"value_{n} = compute({n}, {name!r})\n" for n in range(200)))


def workplaces(root: Path) -> dict[str, list[str]]:
    """Return the Python files of each subfolder that has both some and an `AGENTS.md`."""
    folders = sorted(rule.parent for rule in root.glob("*/**/AGENTS.md"))
    found = {f"/{folder.relative_to(root)}": sorted(folder.rglob("*.py")) for folder in folders}
    return {folder: [f"/{file.relative_to(root)}" for file in files] for folder, files in found.items() if files}


def script(places: dict[str, list[str]], draw: random.Random) -> list:
    """In each task, look around, read the folder's rules one time in three, and read and search its code."""
    lines = []
    for folder in draw.sample(sorted(places), TASKS):
        reads = [call("read_file", file_path=file) for file in draw.choices(places[folder], k=7)]
        if draw.random() < 1 / 3:
            reads[0] = call("read_file", file_path=f"{folder}/AGENTS.md", limit=2000)
        search = call("grep", pattern="compute", path=folder)
        lines += [call("ls", path=folder), *reads[:4], search, *reads[4:], search]
    return [*lines[:-1], "Done."]


class Summariser(SummarizationMiddleware):
    """Summarises at fixed steps, so that the versions are compared on the same run."""

    name, model_under_test = "SummarizationMiddleware", None

    def _should_summarize(self, *arguments, **options) -> bool:
        return len(self.model_under_test.requests) in SUMMARIES


def without_comments(text: str) -> str:
    """`memory=` leaves them out of the system prompt."""
    return re.sub(r"(?s)<!--.*?-->", "", text)


def run(root: Path, seed: int, memory: bool) -> Counter:
    model, writer = (
        ScriptedModel(script(workplaces(root), random.Random(seed))),
        ScriptedModel(lambda _: "Summary. " * 200),
    )
    backend = CompositeBackend(FilesystemBackend(root), {"/conversation_history/": StateBackend()})
    summariser = Summariser(writer, backend=backend, keep=("messages", 6), trim_tokens_to_summarize=None)
    summariser.model_under_test, counts = model, Counter()

    @wrap_model_call
    def count_tools(request, handler):
        counts["all"] += len(json.dumps([convert_to_openai_tool(tool) for tool in request.tools]))
        return handler(request)

    ours = ReminderMiddleware(Reminders(rule_files(root), strict=True))
    middleware = [summariser, ours, count_tools]
    agent = create_deep_agent(model, backend=backend, memory=["/AGENTS.md"] if memory else None, middleware=middleware)
    agent.invoke({"messages": "Review five parts of this repository."}, {"recursion_limit": 999})
    assert (len(model.requests), len(writer.requests)) == (50, len(SUMMARIES))

    rules = {
        f"/{file.relative_to(root)}": without_comments(file.read_text()).strip() for file in root.rglob("AGENTS.md")
    }
    for before, request in zip([[], *model.requests], model.requests, strict=False):
        texts = [message.text + json.dumps(getattr(message, "tool_calls", "")) for message in request]
        sent = "".join(note for text in texts[1:] for note in OURS.findall(text))
        others = texts[0] + "".join(OURS.sub("", text) for text in texts[1:])
        counts["all"] += sum(map(len, texts))
        counts["ours"] += len(sent) + len(SYSTEM_PROMPT_NOTE)
        sent, others = without_comments(sent), without_comments(others)
        # A very short rule could be a part of any text.
        copies = [(sent.count(rule), rule in others) for rule in rules.values() if len(rule) > 100]
        counts["twice"] += any(ours and ours + theirs > 1 for ours, theirs in copies)
        last = next((message.tool_calls[0] for message in reversed(request) if message.type == "ai"), None)
        if before and (file := last["args"].get("file_path")):
            due = [rule for path, rule in rules.items() if file.startswith(path.removesuffix("AGENTS.md"))]
            counts["lacking"] += any(rule not in sent and rule not in others for rule in due)
    return counts


def report(root: Path, runs: int) -> None:
    for memory in (True, False):
        total = sum((run(root, seed, memory) for seed in range(runs)), Counter())
        print(
            f"{'With' if memory else 'Without'} memory=: {total['ours'] / total['all']:.1%} of "
            f"{total['all'] // 4 // runs:,} input tokens a run are ours. Of {50 * runs} requests, {total['twice']} "
            f"have a rule twice, and {total['lacking']} lack one for the file just read."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repo", type=Path, help="A checkout, which is only read. The default is a generated one.")
    parser.add_argument("--runs", type=int, default=10)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        if not arguments.repo:
            generate(Path(folder))
        report((arguments.repo or Path(folder)).resolve(), arguments.runs)
