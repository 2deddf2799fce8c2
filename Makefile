PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv
# Without bytecode, every Airflow task would compile its imports again. The lock only sets the versions.
INSTALL := $(UV) pip install --quiet --python $(BIN)/python --compile-bytecode --constraint requirements.txt

.PHONY: help demo test lint bench lock
.DELETE_ON_ERROR:

help: ## List these targets
	@awk -F ':.*## ' '/^[.a-z]+:.*## / { printf "make %-6s %s\n", $$1, $$2 }' Makefile

demo: .venv/.installed ## Run the loop over a simulated shop, then leave Airflow's UI up (ARGS=--no-ui exits)
	@exec $(BIN)/clickloop demo $(ARGS)

test: .venv/.installed-dev ## Run the tests, and name any that are skipped (ARGS go to pytest)
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/.installed-dev ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-dev ## Time clickloop beside its peers and at every size, in hours (ARGS="--parts peers" takes minutes)
	@mkdir -p .bench
	$(BIN)/python benchmarks/speed.py .bench $(ARGS)

lock: $(UV) ## Write requirements.txt from pyproject.toml (ARGS=--upgrade takes newer versions)
	$(UV) pip compile --quiet --universal --python-version 3.11 --extra dev --no-annotate \
		--custom-compile-command 'make lock' --output-file requirements.txt $(ARGS) pyproject.toml

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "clickloop needs Python 3.11 or newer. Name one, as in: make demo PYTHON=python3.12")'
	@echo "Creating .venv" >&2
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/.installed: pyproject.toml requirements.txt | $(UV)
	@echo "Installing clickloop and its dependencies into .venv" >&2
	@$(INSTALL) --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml requirements.txt | $(UV)
	@echo "Installing clickloop and its development tools into .venv" >&2
	@$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/.installed

.env: ## Generate the passwords and keys for docker-compose.yaml
	@mkdir -p incoming
	@umask 077 && $(PYTHON) -c 'import secrets, sys; [print(f"{name}={secrets.token_hex(32)}") for name in sys.argv[1:]]; \
		print(f"AIRFLOW_FERNET_KEY={secrets.token_urlsafe(32)}=")' \
		POSTGRES_PASSWORD AIRFLOW_ADMIN_PASSWORD AIRFLOW_JWT_SECRET AIRFLOW_SECRET_KEY >$@
	@echo "Wrote .env. Sign in to Airflow as admin, with its AIRFLOW_ADMIN_PASSWORD."
