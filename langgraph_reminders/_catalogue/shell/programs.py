"""The table of common programs, and how to read their arguments. Of any other program, nothing is claimed."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

Role = Literal[
    "reads", "writes", "edits", "touches", "deletes",  # What it does to its operands, as in `Effects`.
    "copies", "moves", "patches", "enters",
    "runs",  # Its operands are another command.
    "interprets",  # It takes a script.
    "other",  # It changes no source file that we can name, and tests nothing.
]  # fmt: skip


class Program(NamedTuple):
    role: Role
    valued: str = ""
    """The options that take a value."""
    skips: int = 0
    """How many operands come ahead of the files or the command: a pattern, say."""
    answers: bool = False
    """Whether exit code 1 is an answer, such as "no match" or "they differ"."""


_SEARCH = "-e -f -m -A -B -C --regexp --file --max-count --context --include --exclude --exclude-dir"
_TABLE = {
    "cat, tac, less, more, bat": Program("reads"),
    "head, tail": Program("reads", "-n -c --lines --bytes"),
    "nl": Program("reads", "-b -n -s -v -w"),
    "grep, egrep, fgrep, git grep": Program("reads", _SEARCH, skips=1, answers=True),
    "rg, ag, ack": Program("reads", f"{_SEARCH} -g -t -T --glob --type", skips=1, answers=True),
    "diff": Program("reads", "-U -C -x -I --label --exclude", answers=True),
    "sed, gsed": Program("reads", "-e -f --expression --file", skips=1),
    "awk, gawk": Program("reads", "-F -v -f -i", skips=1),
    "jq": Program("reads", "-f", skips=1),
    "sed -i, gsed -i, perl -i": Program("edits", "-e -f --expression --file", skips=1),
    "tee": Program("writes"),
    "touch, truncate, tee -a": Program("touches", "-d -r -s -t"),
    "git restore": Program("touches", "-s --source"),
    "rm, unlink, git rm": Program("deletes"),
    "cp": Program("copies", "-t --target-directory"),
    "mv, git mv": Program("moves", "-t --target-directory"),
    "apply_patch, patch, git apply": Program("patches"),
    "cd, pushd, popd": Program("enters"),
    "sudo, doas": Program("runs", "-u -g -h -p --user --group"),
    "env": Program("runs", "-u -C --unset --chdir"),
    "command, builtin, exec, nohup, time, stdbuf, npx, poetry run, python -m": Program("runs"),
    "uv run": Program("runs", "-p --with --python --group --extra --project --package"),
    "nice": Program("runs", "-n"),
    "timeout": Program("runs", "-k -s --signal", skips=1),
    "xargs": Program("runs", "-a -d -I -L -n -P"),
    "bash, sh, zsh, dash, eval": Program("interprets", "-o -O"),
    "test, [, [[, cmp, which, type, command -v, pgrep, pidof, lsof, locate, fd, find, findstr, git diff, "
    "git check-ignore, git merge-base": Program("other", answers=True),
    "ls, tree, pwd, echo, printf, wc, stat, file, du, df, sort, uniq, cut, tr, date, sleep, true, clear, set, export, "
    "printenv, whoami, uname, ps, basename, dirname, realpath, mkdir, rmdir, chmod, source, ., pip install, pip list, "
    "pip show, npm install, patch --dry-run, git apply --check, git restore --staged": Program("other"),
    "exit, false, :, read, unset, wait, kill, seq, column, comm, paste, id, hostname, "
    "xxd, od, hexdump, strings, md5sum, sha256sum, readlink, ln, black, isort, prettier, gofmt, go fmt, cargo fmt, "
    "ruff format, pip freeze, uv add, uv pip, uv sync, npm ci, npm ls, pnpm install, yarn add": Program("other"),
    "git": Program("other", "-C -c --git-dir --work-tree --namespace"),
}
PROGRAMS = {name: program for names, program in _TABLE.items() for name in names.split(", ")}
CHECKS = (
    "pytest", "unittest", "tox", "nox", "mypy", "pyright", "flake8", "ruff check", "ruff --check", "black --check",
    "jest", "vitest", "tsc", "eslint", "prettier --check", "npm test", "npm run test", "pnpm test", "yarn test",
    "go test", "go vet", "cargo test", "cargo check", "make test", "make check", "ctest", "rspec", "phpunit",
    "dotnet test", "mvn test", "gradle test", "gradlew test",
)  # fmt: skip
"""Commands that are sure to be tests or checks."""
_SPELLINGS = {"--in-place": "-i", "--append": "-a"}
_VERSION = re.compile(r"(?:(?<=^python)|(?<=^pip))[\d.]+$")


class Invocation(NamedTuple):
    program: Program | None
    options: dict[str, str]
    operands: list[str]
    folder: str = "."
    """Where it was told to work."""


def name_of(word: str) -> str:
    """Return `python` for `/usr/bin/python3.12`."""
    return _VERSION.sub("", word.rpartition("/")[2])


def invocation(words: Sequence[str]) -> Invocation:
    """Look a command up by its name, and then by its subcommand or by an option that changes what it does."""
    name, rest = name_of(words[0]), words[1:]
    options, operands = split(rest, PROGRAMS.get(name), leading=True)
    folder = options.get("-C", options.get("--chdir", ".")) if name in ("git", "env") else "."
    if operands and f"{name} {operands[0]}" in PROGRAMS:
        name, rest = f"{name} {operands[0]}", operands[1:]
    options, _ = split(rest, PROGRAMS.get(name))
    variants = (f"{name} {_SPELLINGS.get(option, option)}" for option in options)
    program = PROGRAMS.get(next(filter(PROGRAMS.__contains__, variants), name))
    return Invocation(program, *split(rest, program), folder)


def is_unknown(words: Sequence[str]) -> bool:
    """Return whether a command may do anything, such as run the tests."""
    return invocation(words).program is None


def split(words: Sequence[str], program: Program | None, leading: bool = False) -> tuple[dict[str, str], list[str]]:
    """Return the options with their values, and the operands. With `leading`, the first operand ends the options."""
    valued = program.valued.split() if program else []
    leading = leading or program is None or program.role in ("runs", "interprets")
    options, operands, rest = dict[str, str](), list[str](), iter(words)
    for word in rest:
        if word == "--":
            break
        if word.startswith("--"):
            option, equals, value = word.partition("=")
            options[option] = next(rest, "") if option in valued and not equals else value
        elif word.startswith("-"):
            for end, letter in enumerate(word[1:].partition(".")[0], 2):  # In `-i.bak`, the letters end at the dot.
                if f"-{letter}" in valued:
                    options[f"-{letter}"] = word[end:] or next(rest, "")
                    break
                options[f"-{letter}"] = ""
        elif word:
            operands.append(word)
            if leading:
                break
    return options, [*operands, *rest]
