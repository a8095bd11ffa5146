import json

import numpy as np
import pytest
import torch
from conftest import fake_row, write_fakeve

from cife_cli import main
from modeling_cife import CifePipeline
from modeling_cife.training.planted_bias import PLANTED, RUNS, UNBIASED, Posts, measure


@pytest.mark.parametrize(("cue", "module", "other"), [("object", "IVOD", "IEAM"), ("aspect", "IEAM", "IVOD")])
def test_each_module_removes_its_own_bias_and_not_the_others(make_model, cue, module, other):
    """One dimension of these states hints at the label, and two show the cues plainly."""
    model, is_fake, has_aspect = make_model(), np.arange(800) % 2 == 1, np.arange(800) % 4 > 1
    model.judge.ieam.rationales.copy_(torch.eye(4, 384))
    states = torch.randn(800, 1, 2, 16).repeat(1, 2, 1, 1) / 4
    states[..., 0] += torch.randn(800, 1, 1) * 8 + torch.tensor(16 * is_fake - 8)[:, None, None]
    states[..., 1] += torch.tensor(16 * has_aspect - 8)[:, None, None]
    states[..., 2] += torch.tensor([-8, 8])[:, None]
    meanings = torch.eye(4, 384)[has_aspect.astype(int)]
    found = measure(Posts(states, meanings, is_fake, has_aspect, "ST"), model, cue, seeds=1)
    assert found[UNBIASED]["accuracy"][0] - found[PLANTED]["accuracy"][0] > 0.2
    assert found[module]["won_back"][0] > 0.6 > 0.2 > found[other]["won_back"][0]


def test_the_command_runs_on_a_users_rows(make_model, processor, tmp_path, capsys):
    (model := make_model()).judge.ieam.rationales.normal_()
    CifePipeline(model=model, processor=processor).save_pretrained(tmp_path / "model")
    titles = "Bridge reopens", "Dog wins a prize"
    rows = [fake_row(str(n), "ft" * (n % 2), title=titles[n // 2 % 2]) for n in range(80)]
    command = ["bias", str(write_fakeve(tmp_path / "data", rows)), "--model", str(tmp_path / "model"), "--seeds", "1"]
    assert main([*command, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["rows"], list(found["object"]), list(found["aspect"])) == (80, list(RUNS), list(RUNS))
    assert main([*command, "--rows", "40"]) == 2
    assert "it takes 20 honest" in capsys.readouterr().err
