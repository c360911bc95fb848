site_name: langgraph-reminders
docs_dir: .  # The pages link to the notebooks and the examples.
site_dir: build/site
use_directory_urls: false
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
extra_css: [docs/site.css]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 2
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - same-dir
  - mkdocs-jupyter:
      include: ["*.ipynb"]
      cache: false
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: public  # What a module has in `__all__`, and a class's members that have no underscore.
            members_order: __all__
            heading_level: 2
            show_root_toc_entry: false
            show_source: false
            show_bases: false
            show_if_no_docstring: true
            merge_init_into_class: true
            separate_signature: true
            show_labels: false
            docstring_section_style: list
            extensions: [docs/site_api.py]
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false  # One entry may describe several arguments.
hooks: [docs/site_links.py]
exclude_docs: |
  /build/
  /tests/
  /docs/*.py
  /langgraph_reminders/*
  !/langgraph_reminders/_tools/cli/demo_agent.py
  /benchmarks/**/*.py
  __pycache__/
  node_modules/
not_in_nav: |
  /benchmarks/
  /examples/
nav:
  - README.md
  - docs/index.md
  - Start:
      - docs/tutorial.md
      - docs/graphs.md
      - docs/middleware.md
  - Find what goes wrong:
      - docs/replay.md
      - docs/logs.md
      - docs/observability.md
  - Write the rule:
      - docs/rules.md
      - docs/expressions.md
      - docs/holds.md
      - docs/mcp.md
      - docs/loops.md
      - docs/long-runs.md
      - docs/rule-files.md
      - docs/skills.md
      - docs/inbox.md
      - docs/writing-reminders.md
  - Roll it out:
      - docs/production.md
      - docs/deployment.md
      - docs/front-ends.md
      - docs/trust.md
  - See whether it helped:
      - docs/effect.md
  - Notebooks:
      - notebooks/01-quick-start.ipynb
      - notebooks/02-tool-outcomes.ipynb
      - notebooks/03-restarts-and-latches.ipynb
      - notebooks/04-staying-on-task.ipynb
      - notebooks/05-skills.ipynb
      - notebooks/06-failed-runs.ipynb
      - notebooks/07-holding-a-call.ipynb
      - notebooks/08-long-runs.ipynb
  - Reference:
      - docs/reminders.md
      - docs/prebuilt.md
      - docs/configuration.md
      - docs/providers.md
      - docs/cli.md
  - API:
      - docs/api/index.md
      - docs/api/prebuilt.md
      - docs/api/predicates.md
      - docs/api/matching.md
      - docs/api/middleware.md
      - docs/api/testing.md
  - Project:
      - docs/evaluation.md
      - docs/performance.md
      - docs/formats.md
      - docs/architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md
