# Every target does its own set-up. ARGS is passed on to the command.
BIN := .venv/bin
# Hosting models needs an extra.
SERVING := .venv/has-$(if $(WORDGATE_MODEL_REPOSITORY)$(WORDGATE_MODEL_STORE),repository,base)

# Or each of the tests' many servers would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run stack test test-installs test-judges test-routes test-sanitizers lint bench chaos

run: $(SERVING)
	@exec $(BIN)/gunicorn $(ARGS)

stack: $(SERVING)
	@exec $(BIN)/python deploy/stack.py $(ARGS)

test: .venv/has-test
	$(BIN)/pytest -m "not judged and not installed" $(ARGS)

test-installs: .venv/has-test
	$(BIN)/pytest -m installed --dist load tests/e2e/test_packaging.py $(ARGS)

test-judges: .venv/has-test
	$(BIN)/pytest -m judged $(ARGS)

test-routes: .venv/has-test
	$(BIN)/python -m tests.support.kernel_routes $(ARGS)

# Python is not built with the sanitizers, so their runtime is loaded first, and C++'s for torch's exceptions.
test-sanitizers: .venv/has-test
	CC="gcc -fsanitize=address,undefined -fno-sanitize-recover=all" ASAN_OPTIONS=detect_leaks=0 \
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) libstdc++.so.6" \
	$(BIN)/pytest -n 0 --capture=sys -m sanitized tests/engine $(ARGS)

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	for model in deploy/triton/*/1/model.py */repository/*/1/model.py; do $(BIN)/mypy $$model || exit; done

bench: .venv/has-bench
	$(BIN)/python -m loadtest.bench $(if $(MODEL),--model "$(MODEL)") $(if $(TEXT),--text "$(TEXT)") $(ARGS)

chaos: .venv/has-chaos
	$(BIN)/python -m loadtest.chaos $(if $(MODEL),--model "$(MODEL)") $(ARGS)

.venv/has-%: requirements.txt pyproject.toml hatch_build.py
	sh deploy/setup.sh $(filter-out base,$*)
	@touch $@
