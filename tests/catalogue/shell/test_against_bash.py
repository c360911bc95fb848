"""Generated scripts, run by bash with stand-in programs that only note their arguments."""

import random
import shutil
import subprocess
from itertools import count

import pytest

from langgraph_reminders._catalogue.shell.shell import steps_of

BASH = shutil.which("bash")
pytestmark = pytest.mark.skipif(BASH is None, reason="needs bash")

PROGRAMS = ("alpha", "beta", "gamma")
ARGUMENTS = ["-5", "--long=1", "'two words'", '"a; b"', "c\\ d", "x.{c,h}", "\\\n  more", "'line\nbreak'", "a#b"]
REDIRECTIONS = ["", "", "", " 2>&1", " 2>/dev/null", " > out.txt", " >> out.txt 2>&1", " < /dev/null"]
# Every branch runs, since the stand-ins succeed.
LINES = [
    "{pipeline}",
    "{pipeline}",
    "{pipeline} # a remark",
    "{pipeline} && {pipeline}",
    "{pipeline} &&\n  {pipeline}",
    "{pipeline}; {pipeline}",
    "\\{pipeline}",
    "A=1 {pipeline}",
    "({pipeline}\n{pipeline})",
    "{{ {pipeline}\n{pipeline}\n}} 2>&1",
    "if {pipeline}\nthen\n  {pipeline}\nfi",
    "for name in one; do\n  {pipeline}\n  {pipeline}\ndone",
    "value=$({pipeline}\n{pipeline})",
    "export A=1",
    "{command} <<'END'\nalpha quoted\nEND",
    "",
]


def generated(seed):
    chance = random.Random(seed)
    numbers = count()

    def command():
        arguments = chance.choices(ARGUMENTS, k=chance.randrange(3))
        return " ".join([chance.choice(PROGRAMS), f"n{next(numbers)}", *arguments])

    class Pipeline:
        def __format__(self, spec):
            joint = chance.choice([" | ", " | ", " |\n  "])
            return joint.join(command() for _ in range(chance.randint(1, 4))) + chance.choice(REDIRECTIONS)

    lines = chance.choices(LINES, k=chance.randint(2, 5))
    return "\n".join(line.format(pipeline=Pipeline(), command=command()) for line in lines)


def run_by_bash(script, folder):
    log = folder / "log"
    log.write_text("")
    # One write for each command, so that the stages of a pipeline can't mix their words.
    note = "note() { local IFS=$'\\x1f'; local all=\"$*\"; printf \"%s\\x1e\" \"${all//$'\\n'/$'\\x1d'}\" >> log; }\n"
    stand_ins = "".join(f'{name}() {{ note {name} "$@"; }}\n' for name in PROGRAMS)
    subprocess.run([BASH, "-c", note + stand_ins + script], cwd=folder, env={"PATH": ""}, input=b"", check=True)
    return sorted(entry.replace("\x1d", "\n").split("\x1f") for entry in log.read_text().split("\x1e") if entry)


def test_the_commands_are_those_that_bash_runs_or_the_parse_is_known_to_be_unsure(tmp_path):
    scripts = [generated(seed) for seed in range(150)]
    unsure = 0
    for script in scripts:
        steps = steps_of(script)
        if any(step.unparsed for step in steps):
            unsure += 1
        else:
            read = sorted(list(words) for step in steps for words in step.commands)
            assert read == run_by_bash(script, tmp_path), script
    assert unsure <= len(scripts) // 20
