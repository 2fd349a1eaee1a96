# make          regenerate figures/, the notebooks and paper/report.pdf
#               (for example: make SEED=1 SWEEPS=600 REPLICATES=10 OUT=trial)
# make verify   regenerate into a scratch folder and compare with the committed numbers
# make test     the tests, and every notebook against its stored outputs
# make lint     ruff and mypy
# make bench    time the library beside its peers (BENCH passes options on)

PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

SETTINGS := SEED SWEEPS REPLICATES OUT PYTHON BENCH RSCRIPT PYMC_PYTHON
# Only the command line counts: an OUT in the environment is someone else's.
given = $(and $(filter command,$(origin $1)),$($1))
quote = '$(subst ','\'',$1)'
option = $(if $(call given,$1),$2=$(call quote,$(patsubst ~/%,$(HOME)/%,$($1))))
parameters := $(strip $(call option,SEED,--seed) $(call option,SWEEPS,--sweeps) \
	$(call option,REPLICATES,--replicates))
unknown := $(filter-out $(SETTINGS),$(foreach name,$(.VARIABLES),\
	$(if $(filter command,$(origin $(name))),$(name))))
$(if $(unknown),$(error unknown setting $(unknown); known: $(SETTINGS)))

.PHONY: all verify test lint bench

all: $(READY)
	$(BIN)/bpsplines regenerate $(parameters) $(call option,OUT,--out)

# verify takes its parameters from the stored results, and refuses any that are given.
verify: $(READY)
	$(BIN)/bpsplines verify $(parameters) $(call option,OUT,--against)

test: $(READY)
	$(BIN)/pytest -q -m "not slow"
	env -u MPLBACKEND $(BIN)/pytest -q --nbval --nbval-current-env notebooks/*.ipynb

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m benchmarks $(BENCH)

# Installing ends with two small fits, which make numba compile and cache the samplers.
compile := import bpsplines as bp; x = range(12); y = [i + i * i % 5 for i in x]; \
	bp.gibbs(x, y, prior=bp.Gamma(1, 1)); bp.fit(x, y)

$(READY): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=/path/to/python")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements.lock
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --editable .
	$(BIN)/python -c '$(compile)'
	touch $@
