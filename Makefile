PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint starter

demo: .venv/installed
	$(BIN)/cife explain examples/sample.mp4 --title "Rocket launch goes ahead on schedule in calm weather"

test: lint
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# DATA holds fmnv/ and objects/, as docs/training.md describes them.
DATA ?= ../shared/data
starter: .venv/installed
	$(BIN)/python examples/train.py --config hub_configs/cife-mrgt --data $(DATA)/fmnv \
		--boxes $(DATA)/objects --output_dir build/starter --num_train_epochs 2 --fake_repeats 3 --save_steps 190 --save_half
	cp build/starter/*.json build/starter/model.safetensors modeling_cife/starter/

.venv/installed: setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@
