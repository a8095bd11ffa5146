PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint starter judge

demo: .venv/installed
	$(BIN)/cife explain examples/sample.mp4 --title "Rocket launch goes ahead on schedule in calm weather"

test: lint
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# DATA holds fmnv/, objects/, claims/, posts/ and videos/, as docs/training.md describes them.
DATA ?= ../shared/data
JUDGE := --data $(DATA)/fmnv --judge_data $(DATA) --judge_rows 0 --fresh_judge --output_dir build/starter --save_half
starter: .venv/installed
	$(BIN)/python examples/train.py --config hub_configs/cife-mrgt $(JUDGE) \
		--boxes $(DATA)/objects --num_train_epochs 2 --fake_repeats 3 --save_steps 190
	cp build/starter/*.json build/starter/model.safetensors modeling_cife/starter/

# The starter's judge alone.
judge: .venv/installed
	$(BIN)/python examples/train.py --config starter --judge_only $(JUDGE)
	cp build/starter/*.json build/starter/model.safetensors modeling_cife/starter/

.venv/installed: setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@
