"""Which commands are tests or checks, and how they say that they failed."""

import re
from collections.abc import Sequence
from itertools import pairwise

from langgraph_reminders._catalogue.shell.commands import name_of, read_command

_CHECKERS = {
    "pytest", "py.test", "unittest", "doctest", "tox", "nox", "mypy", "pyright", "basedpyright", "flake8", "pylint",
    "jest", "vitest", "mocha", "ava", "tsc", "vue-tsc", "eslint", "ctest", "rspec", "rubocop", "phpunit", "phpstan",
    "golangci-lint", "shellcheck", "bats",
}  # fmt: skip
# These check when they are given a task that says so, as in `npm run test:unit`, or the option `--check`.
_RUNNERS = {
    "make", "just", "task", "rake", "npm", "pnpm", "yarn", "bun", "deno", "turbo", "nx", "ng", "playwright", "biome",
    "go", "cargo", "dotnet", "mvn", "mvnw", "gradle", "gradlew", "sbt", "bazel", "swift", "mix", "dart", "flutter",
    "zig", "rails", "composer", "artisan", "hatch", "poe", "manage.py", "django", "django-admin", "setup.py",
    "ruff", "ty",
}  # fmt: skip
_FORMATTERS = {"black", "isort", "prettier"}
_PLACE_OPTIONS = ("-C", "-f", "--dir", "--prefix", "--filter")
_TASK = re.compile(r"(?:[\w:-]*[:_-])?(?:tests?|check|typecheck|lint|verify|vet|clippy|nextest)(?:[:_-].*)?")
_TEST_SCRIPT = re.compile(r"(?:run[_-]?)?(?:tests?|checks?)(?:\.\w+)?|test_\w+\.\w+|\w+[_.]test\.\w+")
_INTERPRETERS = {"python", "node", "ruby", "php", "perl"}
_ONLY_TELLS = ("--help", "--version", "--collect-only")

_FAILURE = re.compile(
    r"""
      \b [1-9]\d* \ (?: failed | failing | failures? ) \b             # pytest, Jest, Mocha, Cargo, RSpec
    | \b [1-9]\d* \ errors? (?: \ in\ \d | , | \.$ )                  # pytest, mypy, Pyright, ESLint, Ruff
    | ^ (?: ---\ )? FAIL(?:ED|URES)? \b | \b BUILD\ FAIL              # unittest, Go, PHPUnit, Maven, Gradle
    | \b error\ TS\d+: | ^ error (?: \[E\d+\] | :\ could\ not\ compile )
    | ^ make (?:\[\d+\])? :\ \*\*\* | ^ npm\ (?: ERR! | error ) | ^ \W\ fail\ [1-9]
    | :\ (?:command\ )? not\ found $ | :\ No\ module\ named\          # It never started.
    """,
    re.VERBOSE | re.MULTILINE,
)


def is_check(words: Sequence[str]) -> bool:
    """Return whether a command is known to run tests, a type checker or a linter."""
    if only_tells(words):
        return False
    command = read_command(words)
    if command.name in _INTERPRETERS and not command.has("-m"):
        return command.has("--test") or (bool(command.operands) and _is_checking_program(command.operands))
    return _is_checking_program(words)


def _is_checking_program(words: Sequence[str]) -> bool:
    name = name_of(words[0])
    if name in _CHECKERS:
        return True
    if name in _FORMATTERS:
        return "--check" in words
    if name not in _RUNNERS:
        return words[0] != "test" and _TEST_SCRIPT.fullmatch(name) is not None  # A bare `test` is the shell's own.
    if not {"install", "i", "add", "remove", "uninstall"}.isdisjoint(words[1:2]):
        return False
    if "--check" in words:
        return True
    if not {"format", "fmt"}.isdisjoint(words[1:2]):  # In `ruff format tests`, the last word is a folder.
        return False
    if name in ("go", "cargo", "dotnet") and "run" in words[1:2]:  # The rest is for the user's own program.
        return False
    tasks = (word for before, word in pairwise(words) if before not in _PLACE_OPTIONS)
    return any(word in _CHECKERS or _is_task(word) for word in tasks)


def _is_task(word: str) -> bool:
    return len(word) < 100 and not word.startswith("-") and _TASK.fullmatch(word) is not None


def only_tells(words: Sequence[str]) -> bool:
    return any(option in words for option in _ONLY_TELLS)


def reports_failure(output: str) -> bool:
    """Return whether a check's output says that it failed. In `pytest | tail`, the exit code doesn't."""
    return _FAILURE.search(output) is not None
