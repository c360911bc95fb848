"""What common programs do with their operands. Of any other program, nothing is claimed."""

from typing import Literal, NamedTuple

Role = Literal[
    "reads", "writes", "edits", "touches", "deletes",  # As in `Effects`.
    "adjusts",  # It changes their layout or permissions, or makes a folder. That leaves nothing to test.
    "copies", "moves", "patches", "enters",
    "overwrites",  # It changes files that it doesn't name.
    "runs",  # Its operands are another command.
    "interprets",  # It takes a shell script.
    "other",  # It changes no source file that we can name, and tests nothing.
]  # fmt: skip


class Program(NamedTuple):
    role: Role
    skips: int = 0
    """How many operands come ahead of the files or the command: a pattern, say."""
    answers: bool = False
    """Whether exit code 1 is an answer, such as "no match" or "they differ"."""


# A name with an option, spelled as in `manuals`, is for the program with that option. The first that fits is taken.
_TABLE = {
    "cat, tac, less, more, bat, head, tail, nl": Program("reads"),
    "grep, egrep, fgrep, git grep, rg, ag, ack": Program("reads", skips=1, answers=True),
    "diff": Program("reads", answers=True),
    "sed, gsed, awk, gawk, jq": Program("reads", skips=1),
    "sed --in-place, gsed --in-place, perl -i, ruby -i, awk --include=inplace, gawk --include=inplace": Program(
        "edits", skips=1
    ),
    "tee": Program("writes"),
    "touch, truncate, tee --append, git checkout, git restore, git restore --worktree": Program("touches"),
    "git restore --staged, git rm --cached, git rm --dry-run, git mv --dry-run, git clean --dry-run, rsync --dry-run, "
    "patch --dry-run, git apply --check, git apply --stat, git apply --cached, black --check, black --diff, "
    "isort --check, isort --check-only, isort --diff, ruff format --check, ruff format --diff, cargo fmt --check, "
    "wget --output-document, unzip -l": Program("other"),
    "rm, unlink, git rm": Program("deletes"),
    "cp, ln, install, rsync": Program("copies"),
    "mv, git mv": Program("moves"),
    "mkdir, rmdir, install --directory, black, isort, ruff format, prettier --write, gofmt -w, go fmt, "
    "cargo fmt": Program("adjusts"),
    "chmod, chown, chgrp": Program("adjusts", skips=1),
    "apply_patch, patch, git apply": Program("patches"),
    "git reset --hard, git clean, tar --extract, unzip, wget, curl --remote-name": Program("overwrites"),
    "cd, pushd, popd": Program("enters"),
    "sudo, doas, env, command, builtin, exec, nohup, setsid, time, stdbuf, nice, ionice, xargs, xvfb-run, python -m, "
    "uv run, uvx, pipx run, poetry run, pipenv run, pdm run, conda run, coverage run, bundle exec, npx, bunx, "
    "npm exec, pnpm exec, pnpm dlx, yarn exec": Program("runs"),
    "timeout, flock": Program("runs", skips=1),
    "bash, sh, zsh, dash, eval, watch": Program("interprets"),
    "test, [, [[, cmp, which, type, pgrep, pidof, lsof, locate, fd, find, findstr, git diff, git check-ignore, "
    "git merge-base, command -v, command -V": Program("other", answers=True),
    "ls, tree, pwd, echo, printf, wc, stat, file, du, df, sort, uniq, cut, tr, date, sleep, true, clear, set, export, "
    "printenv, whoami, uname, ps, basename, dirname, realpath, source, ., exit, false, :, read, unset, wait, kill, "
    "seq, column, comm, paste, id, hostname, xxd, od, hexdump, strings, md5sum, sha256sum, readlink, dd, "
    "prettier, gofmt, git, pip install, pip list, pip show, pip freeze, uv add, uv pip, uv sync, npm install, npm ci, "
    "npm ls, pnpm install, yarn add": Program("other"),
}
PROGRAMS = {name: program for names, program in _TABLE.items() for name in names.split(", ")}

FOLDER_OPTIONS = {"git": "-C", "env": "--chdir", "sudo": "--chdir", "uv": "--directory", "patch": "--directory"}
"""The option that tells a program where to work."""

OUTPUT_OPTIONS = {"sort": "--output", "curl": "--output", "wget": "--output-document"}
"""The option that names a file for a program to write."""
