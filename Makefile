# Every target does its own set-up. ARGS is passed on to the command.
BIN := .venv/bin

.PHONY: run stack test lint bench chaos

run: .venv/has-base
	@exec $(BIN)/gunicorn $(ARGS)

stack: .venv/has-base
	@exec $(BIN)/python deploy/stack.py $(ARGS)

test: .venv/has-test
	$(BIN)/pytest $(ARGS)

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/has-bench
	$(BIN)/python -m loadtest.bench $(if $(MODEL),--model "$(MODEL)") $(if $(TEXT),--text "$(TEXT)") $(ARGS)

chaos: .venv/has-chaos
	$(BIN)/python -m loadtest.chaos $(if $(MODEL),--model "$(MODEL)") $(ARGS)

.venv/has-%: requirements.txt pyproject.toml
	sh deploy/setup.sh $(filter-out base,$*)
	@touch $@
