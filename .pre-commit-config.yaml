# `make hooks` installs these. They run the ruff of the development environment, so nothing is fetched.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venvs/dev/bin/ruff check --fix --force-exclude
        language: system
        types_or: [python, jupyter]
      - id: ruff-format
        name: ruff format
        entry: .venvs/dev/bin/ruff format --force-exclude
        language: system
        types_or: [python, jupyter]
