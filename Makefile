ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif

.PHONY: demo test pytest lint starter judge multilingual cutter

demo: .venv/installed
	"$(BIN)/cife" explain examples/sample.mp4 --title "Rocket launch goes ahead on schedule in calm weather"

test: .venv/installed
	$(MAKE) --jobs 2 lint pytest

# Without these, glibc gives each large tensor's pages back, and the next one faults them in again.
pytest: export MALLOC_MMAP_THRESHOLD_ = 1000000000
pytest: export MALLOC_TRIM_THRESHOLD_ = 2000000000
pytest: .venv/installed
	"$(BIN)/pytest" --numprocesses 2 --dist worksteal

lint: .venv/installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/lint-imports"
	"$(BIN)/mypy"

# DATA holds fmnv/, objects/, claims/, posts/ and videos/, as docs/training.md describes them.
DATA ?= ../shared/data
TRAIN := "$(BIN)/python" examples/train.py --data $(DATA)/fmnv --judge_data $(DATA) --judge_rows 0 --fresh_judge \
	--output_dir build/starter --save_half
KEEP := "$(BIN)/python" -c "from modeling_cife.model.migration import keep_as_starter; keep_as_starter('build/starter')"

starter: .venv/installed
	$(TRAIN) --config hub_configs/cife-mrgt --boxes $(DATA)/objects --num_train_epochs 2 --fake_repeats 3 --counterfactuals 2
	$(KEEP)

# The starter's judge alone.
judge: .venv/installed
	$(TRAIN) --config starter --judge_only
	$(KEEP)

# Its judge of other languages alone.
multilingual: .venv/installed
	$(TRAIN) --config starter --judge_only --multilingual_judge --judge_epochs 2
	$(KEEP)

# The network that says where a suggested title can be cut.
cutter: .venv/installed
	"$(BIN)/python" -c "from modeling_cife.training.cutter import train_cutter; print('Precision, recall:', train_cutter())"

.venv/installed: setup.py
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --editable ".[test]"
	"$(BIN)/python" -c "open('$@', 'w').write('installed')"
