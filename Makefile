# `make run`, `make lab` and `make test` each do their own set-up.
PYTHON ?= python3
BIN := .venv/bin
NPM := PATH="$(CURDIR)/$(BIN):$$PATH" npm --silent --prefix widgets/web

# The install compiles no Python, so what is imported has to keep its bytecode. Or every process would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run lab test lint pytest web system-browsers browser pins

run: web
	$(BIN)/workbench serve $(ARGS)

# With `make --jobs 2`, the linters run beside the first tests.
test: lint pytest

pytest: web browser
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(NPM) run check

lab: web
	$(BIN)/workbench lab $(ARGS)

# Installing bundles the views' script. This does it again after an edit.
web: .venv/installed
	$(NPM) run build

.venv/installed: pyproject.toml constraints.txt widgets/web/package-lock.json
	@echo "Installing into .venv. With torch that is a few GB, and takes some minutes the first time."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@

# The system's browsers if it has them, else Debian's where we may install them. This need not wait for .venv.
system-browsers:
	@[ -n "$$CHROMIUM" ] || command -v chromium >/dev/null \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium; } || true
	@[ -n "$$FIREFOX" ] || command -v firefox-esr >/dev/null || command -v firefox >/dev/null \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq firefox-esr; } \
		|| echo "No Firefox was found or could be installed, so its test will be skipped."

# Playwright's own Chromium is the last resort. Firefox has none: its test is of the browser that users have.
browser: system-browsers .venv/installed
	@[ -n "$$CHROMIUM" ] || command -v chromium >/dev/null || $(BIN)/playwright install chromium

# After an upgrade has passed the tests. Local suffixes such as +cpu are left out, so that the pins hold anywhere.
pins:
	{ echo "# The versions that the tests pass with. Written by \`make pins\`."; \
	  $(BIN)/pip list --format freeze --exclude-editable --exclude pip --exclude setuptools | sed 's/+.*//'; } > constraints.txt
