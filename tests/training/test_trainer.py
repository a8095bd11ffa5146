"""Training that holds up: over two processes, after a kill, and with early stopping."""

import json
import time

import pytest
import torch
from accelerate.commands.config.config_args import load_config_from_file
from conftest import ROOT, arguments, fake_row
from safetensors.torch import load_file
from warm import launch, start

from modeling_cife.training.arguments import RecipeArguments
from modeling_cife.training.recipe import train

SCRIPT = ROOT / "examples" / "train.py"
# Explanations differ in length, so that a mean of each process's means would be wrong.
ROWS = [
    fake_row(name, kind, title="Bridge " * (1 + index), annotation="It is closed. " * (1 + index % 5))
    for index, (name, kind) in enumerate(zip("abcdefghijklm", ["ft", "fv", "fa", ""] * 4, strict=False))
]
SPLITS = {"train": "abcdefgh", "val": "ijklm", "test": ""}


def flags(**values):
    return [f"--{name}={value}" for name, value in values.items()]


def history(folder):
    return json.loads((folder / "trainer_state.json").read_text())["log_history"]


@pytest.mark.parametrize("machines", [1, 2])
@pytest.mark.processes
def test_two_processes_give_the_losses_and_scores_of_one(folders, checkpoint, tmp_path, machines):
    """One machine builds a new model, with a dictionary. Two go on from a checkpoint, and train its judge."""
    given = folders(ROWS, SPLITS, backbone="haav") | {"counterfactuals": 0}
    given |= {"config_overrides": "ieam_dropout=0.0,view_dropout=0.0"}
    given |= {"config": str(checkpoint)} if machines == 2 else {"judge_epochs": 0}
    options = {"max_steps": 4, "logging_steps": 1, "eval_strategy": "steps", "eval_steps": 4, "learning_rate": 0.01}
    options |= {"per_device_eval_batch_size": 2, "generation_max_length": 8}
    train(RecipeArguments(**given), arguments(tmp_path, per_device_train_batch_size=4, **options))
    script = [
        SCRIPT,
        *flags(**given, **options, per_device_train_batch_size=2, output_dir=tmp_path / "two", bf16=False),
    ]
    launch(machines, *script, "--use_cpu")

    one, two = (history(tmp_path / run / "checkpoint-4") for run in ("out", "two"))
    assert (tmp_path / "two" / "checkpoint-4" / "rng_state_1.pth").exists()
    assert [entry["loss"] for entry in two[:4]] == pytest.approx([entry["loss"] for entry in one[:4]], rel=1e-4)
    assert two[4]["eval_rows"] == 5
    for name in ("eval_loss", "eval_sentbert"):
        assert two[4][name] == pytest.approx(one[4][name], rel=1e-3)
    # The judge computes in bfloat16, which can reorder the near ties that an AUC would count.
    assert two[4]["eval_brier"] == pytest.approx(one[4]["eval_brier"], abs=0.005)
    if machines == 2:
        before, alone, shared = (
            load_file(folder / "model.safetensors")["judge.finding_head.weight"]
            for folder in (checkpoint, tmp_path / "out", tmp_path / "two")
        )
        assert (alone - shared).norm() < 0.2 * (alone - before).norm()


@pytest.mark.processes
def test_a_killed_run_resumes_to_the_same_weights(folders, checkpoint, tmp_path):
    given, killed = folders(ROWS, SPLITS) | {"config": str(checkpoint)}, tmp_path / "killed"
    options = {"max_steps": 8, "save_steps": 2, "per_device_train_batch_size": 2}
    whole = train(RecipeArguments(**given), arguments(tmp_path, **options)).state_dict()
    process = start(SCRIPT, *flags(**given, **options, output_dir=killed, bf16=False, use_cpu=True))
    while not (killed / "checkpoint-4").exists() and process.is_alive():
        time.sleep(0.002)
    process.kill()
    process.join()
    assert not (killed / "model.safetensors").exists()
    again = arguments(tmp_path / "again", **options, resume_from_checkpoint=str(killed))
    torch.testing.assert_close(train(RecipeArguments(**given), again).state_dict(), whole)


def test_patience_stops_early_and_keeps_the_best_weights(folders, tmp_path):
    # With a loss that is wanted high, the first evaluation stays the best.
    options = {"max_steps": 50, "patience": 2, "greater_is_better": True, "predict_with_generate": False}
    train(
        RecipeArguments(**folders(ROWS, SPLITS), counterfactuals=0, judge_epochs=0),
        arguments(tmp_path, **options, warmup_steps=0),
    )
    out = tmp_path / "out"
    assert {path.name for path in out.glob("checkpoint-*")} == {"checkpoint-1", "checkpoint-3"}
    torch.testing.assert_close(*(load_file(folder / "model.safetensors") for folder in (out, out / "checkpoint-1")))


def test_accelerate_reads_the_fsdp_config():
    config = load_config_from_file(str(ROOT / "examples" / "launch_configs" / "fsdp.yaml"))
    assert (config.distributed_type, config.fsdp_config["fsdp_version"]) == ("FSDP", 2)
