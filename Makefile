# Needs only make and Python 3.15 or later. Every target sets up .venv from the lock by itself.
PYTHON ?= python3
JOBS ?= 2

LOCK := requirements-lock.txt
LOCKED := .venv/.locked
INSTALLED := .venv/.installed
# Packages are compiled to bytecode as they are first imported, which must not be switched off.
RUN := PYTHONDONTWRITEBYTECODE= PATH="$(CURDIR)/.venv/bin:$$PATH"
PIP := .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-deps
# The workers already fill the cores. Without FSREPRO_DATA, an empty folder stops any download.
OFFLINE := $(RUN) OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 \
	FSREPRO_DATA="$${FSREPRO_DATA:-$(CURDIR)/.venv/no-data}"
PYTEST := $(OFFLINE) python -m pytest -n $(JOBS)

.PHONY: help reproduce refresh verify compare test lint benchmark lab lock

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' Makefile

# The first notebooks leave a core idle, which compiles the additive model's kernels for later ones.
reproduce: $(INSTALLED) ## Both papers, with fewer seeds, into out/
	@$(RUN) nice python -c 'import fsrepro, numpy; \
		X = numpy.random.default_rng(0).normal(size=(99, 3)); \
		fsrepro.SubsetClassifier().fit(X, X[:, 0] > 0)' >/dev/null 2>&1 &
	$(RUN) fsrepro reproduce --quick --out out

refresh: $(INSTALLED) ## The full run, into the committed notebooks/, figures/ and results/; ARGS names notebooks
	$(RUN) fsrepro reproduce --strict --out . $(ARGS)
	$(RUN) python -m fsrepro.papers.claims.report
	$(RUN) python -m fsrepro.papers.study.verify --record

verify: $(INSTALLED) ## Check the stored runs against the present code, and record the result
	$(RUN) python -m fsrepro.papers.study.verify --record

# madelon and colon are not downloaded, so they are compared only when their folder is named.
compare: $(INSTALLED) ## The full run, into out/full, compared with the stored one
	$(RUN) fsrepro reproduce --strict --out out/full
	$(RUN) python -m fsrepro.papers.study.compare out/full \
		$(if $(FSREPRO_BENCHMARK_DATA),,--without madelon colon)

test: $(INSTALLED) ## The tests, then every notebook against its stored output
	$(PYTEST) --dist worksteal tests
	$(OFFLINE) python -m fsrepro.papers.study.verify
	$(PYTEST) --dist loadscope --nbval --nbval-current-env notebooks

lint: $(INSTALLED) ## Check style, formatting and types
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

# The peers install into .venv-peers. Those with no wheel for Python 3.15 install into
# .venv-peers-legacy, on Python 3.12; PEERS_PYTHON names that interpreter.
benchmark: $(INSTALLED) ## Compare fsrepro with its peers, into out/; ARGS="--data DIR" adds sets
	$(RUN) python -m benchmarks $(ARGS)

lab: $(INSTALLED) ## Open the index of the notebooks in JupyterLab
	$(RUN) jupyter lab --LabApp.default_url=/lab/tree/notebooks/00_index.ipynb \
		--ContentsManager.pre_save_hook=fsrepro.papers.study.lab.restore_metadata $(ARGS)

lock: $(LOCKED) ## Bring the lock in line with pyproject.toml; ARGS=--upgrade moves the pins
	$(RUN) uv pip compile pyproject.toml --quiet --extra dev --universal --only-binary :all: \
		--no-annotate --no-header --output-file $(LOCK) $(ARGS)

# --only-binary makes a missing wheel fail at once, instead of starting a source build.
$(LOCKED): $(LOCK) .python-version
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null || { \
		echo "fsrepro needs Python 3.15 or later, but '$(PYTHON)' is older or missing: run make $(MAKECMDGOALS) PYTHON=/path/to/python3.15" >&2; \
		exit 1; }
	$(PYTHON) -m venv --clear .venv
	$(PIP) --only-binary :all: --no-compile --requirement $(LOCK)
	@mkdir .venv/no-data
	@touch $@

$(INSTALLED): $(LOCKED) pyproject.toml
	$(PIP) --no-build-isolation --editable .
	@touch $@
