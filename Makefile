# Each target sets up .venv first if it has to. For example:
#   make figures CONFIG=my_study.yaml ARGS="--config seed=1"
PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
READY := .venv/installed
RUN = $(BIN)/python -m feature_transfer.cli --cores $(CORES) $(if $(CONFIG),--configfile "$(CONFIG)")

.PHONY: figures quick report resume gallery test lint benchmark schema setup

figures: $(READY)
	$(RUN) $(ARGS)

quick: CONFIG = config/quick.yaml
quick: figures

report: figures
	$(RUN) $(ARGS) --report

# After a run was killed outright, and only when no other run is using this folder.
resume: $(READY)
	$(RUN) --unlock $(ARGS)
	$(RUN) $(ARGS)

gallery: figures
	$(RUN) --configfile config/examples/phase_diagram.yaml
	cp figures/*.png figures/phase_diagram/*.png figures/gallery/

test: $(READY)
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadgroup $(ARGS)

lint: $(READY)
	$(BIN)/python -m ruff check
	$(BIN)/python -m ruff format --check
	$(BIN)/python -m mypy
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/python -m snakemake --lint

benchmark: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)

schema: $(READY)
	$(BIN)/python -c "from feature_transfer.study.config.study import schema; print(schema())" > config/schema.json

setup: $(READY)

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c "import sys; sys.exit('Python 3.11 or newer is needed: set PYTHON' if sys.version_info < (3, 11) else 0)"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable .
	touch $@
