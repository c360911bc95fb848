# Each target sets up the virtual environment that it needs, under .venvs/.
PYTHON ?= python3
VENVS := .venvs
DEV := $(VENVS)/dev/bin

.PHONY: demo test test-lowest lint format hooks docs bench eval clean

demo: $(VENVS)/demo/ready
	@$(VENVS)/demo/bin/langgraph-reminders demo $(ARGS)

test: $(VENVS)/dev/ready
	$(DEV)/pytest -n auto --dist loadfile $(ARGS)

# The lowest versions that pyproject.toml allows: without the langchain extra, then with it, which needs a newer LangGraph.
test-lowest: $(VENVS)/lowest/ready $(VENVS)/lowest_langchain/ready
	$(VENVS)/lowest/bin/pytest -n auto tests/runtime/core tests/matching tests/compat/test_langgraph.py \
		$(addprefix tests/runtime/adapters/test_,graph_shapes.py wiring.py wrapped_model.py) $(ARGS)
	$(VENVS)/lowest_langchain/bin/pytest -n auto tests/middleware tests/runtime/holds tests/runtime/long_runs \
		tests/compat/test_langchain.py tests/compat/test_deepagents.py tests/compat/test_middleware_chain.py $(ARGS)

lint: $(VENVS)/dev/ready
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy --strict
	$(DEV)/lint-imports

format: $(VENVS)/dev/ready
	$(DEV)/ruff check --fix .
	$(DEV)/ruff format .

hooks: $(VENVS)/dev/ready
	$(DEV)/pre-commit install

docs: $(VENVS)/docs/ready
	NO_MKDOCS_2_WARNING=1 DISABLE_MKDOCS_2_WARNING=true $(VENVS)/docs/bin/mkdocs build --strict

bench: $(VENVS)/bench/ready
	$(VENVS)/bench/bin/python -m benchmarks.speed $(ARGS)

eval: $(VENVS)/eval/ready
	$(VENVS)/eval/bin/python -m benchmarks.evaluation $(ARGS)

clean:
	rm -rf $(VENVS)

INSTALL_demo := --editable .
INSTALL_dev := --editable . --group dev
INSTALL_docs := --editable '.[langchain]' --group docs
INSTALL_lowest := --editable . --resolution lowest-direct --group core-test
INSTALL_lowest_langchain := --editable '.[langchain]' --resolution lowest-direct --group agent-test
INSTALL_bench := --editable . --requirement benchmarks/speed/requirements.txt
INSTALL_eval := --editable . --requirement benchmarks/evaluation/requirements.txt

$(VENVS)/%/ready: pyproject.toml $(wildcard benchmarks/*/requirements.txt) | $(VENVS)/uv/bin/uv
	$(PYTHON) -m venv --clear $(@D)
	$(VENVS)/uv/bin/uv pip install --quiet --compile-bytecode --python $(@D) $(INSTALL_$*)
	touch $@

$(VENVS)/uv/bin/uv:
	$(PYTHON) -m venv $(VENVS)/uv
	$(VENVS)/uv/bin/pip install --quiet uv
