PYTHON ?= python3
PYTEST_FLAGS ?= -n 2

.PHONY: demo test lint bench bench-check reproduce clean

demo: .venv/demo
	.venv/bin/python examples/quickstart.py
	.venv/bin/python examples/mixed_table.py

test: .venv/test
	.venv/bin/python -m pytest $(PYTEST_FLAGS)

lint: .venv/test .venv/lint
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports --no-cache
	.venv/bin/mypy

bench: .venv-bench/ready
	.venv-bench/bin/python -m asv_benchmarks.ratios $(ARGS)

# Runs each asv benchmark once, on its smallest case.
bench-check: .venv-bench/ready
	cd asv_benchmarks && ../.venv-bench/bin/asv machine --yes >/dev/null
	cd asv_benchmarks && FASTMCS_BENCH=quick ../.venv-bench/bin/asv run --python=same --quick --dry-run --show-stderr

reproduce: .venv-bench/ready
	.venv-bench/bin/python -m reproduce $(ARGS)

clean:
	rm -rf .venv .venv-bench asv_benchmarks/.asv

.venv/core: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --editable .
	touch $@

.venv/demo .venv/test .venv/lint: .venv/core
	.venv/bin/python -m pip install --quiet --editable ".[$(@F)]"
	touch $@

# smote-variants would pull in TensorFlow, so it is installed without dependencies, and in an
# environment of its own.
.venv-bench/ready: pyproject.toml
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install --quiet --editable ".[bench]"
	.venv-bench/bin/python -m pip install --quiet --no-deps smote-variants metric-learn minisom seaborn pyloras
	touch $@
