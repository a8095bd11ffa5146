import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import pipeline

from modeling_cife import STARTER, TASK, CifePipeline
from modeling_cife.configuration_cife import CUT_OFFS, JUDGE_SHAPE

POST = {"title": "Council keeps the old bridge open", "transcript": "The council has voted to close the old bridge."}


def as_version_1(folder):
    weights = {
        k: v for k, v in load_file(folder / "model.safetensors").items() if not k.startswith(("judge", "scales"))
    }
    save_file(weights := {key: value.clone() for key, value in weights.items()}, folder / "model.safetensors")
    retired = {"comparison": {"entailer": "org/nli"}, "familiar_kinds": ["summary"], "summary_words": ["amid"]}
    for name, added in (("config.json", {}), ("processor_config.json", retired)):
        settings = json.loads((folder / name).read_text())
        kept = {k: v for k, v in settings.items() if k not in (*JUDGE_SHAPE, *CUT_OFFS, "use_reader", "evidence")}
        (folder / name).write_text(json.dumps(kept | added | {"format_version": 1}))
    return weights


@pytest.mark.parametrize("use_verdict", [True, False])
def test_a_version_1_checkpoint_keeps_its_weights_and_gains_the_starters_judge(
    make_model, processor, starter, tmp_path, use_verdict
):
    CifePipeline(model=make_model(use_verdict=use_verdict), processor=processor).save_pretrained(tmp_path / "old")
    trained = as_version_1(tmp_path / "old")
    (explain := pipeline(TASK, model=str(tmp_path / "old"))).save_pretrained(tmp_path / "new")
    saved = load_file(tmp_path / "new" / "model.safetensors")
    assert all(torch.equal(saved[key], value) for key, value in trained.items())
    assert explain.processor.categories == processor.categories
    for name in ("config.json", "processor_config.json"):
        assert json.loads((tmp_path / "new" / name).read_text())["format_version"] == 2
    if use_verdict:
        assert torch.equal(saved["scales.weight"], load_file(STARTER / "model.safetensors")["scales.weight"].float())
        assert explain(POST)["claims"] == starter(POST, max_new_tokens=1)["claims"]
    else:
        assert (saved.keys(), explain(POST)["verdict"]) == (trained.keys(), "unsure")
