import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from conftest import ROOT, SAMPLE, fake_row, write_fakeve
from safetensors.torch import load_file
from transformers import AutoModel, pipeline

from modeling_cife import STARTER, TASK, CifeConfig, InputError, pretrained
from modeling_cife.perception.embeddings import embed_sentences
from modeling_cife.perception.media import read_media
from modeling_cife.perception.objects import Detector
from modeling_cife.training import assembly
from modeling_cife.training.recipe import CifeTrainingArguments, RecipeArguments, train

POST = {"title": "Bridge reopens", "transcript": "The bridge stays closed until spring."}


@pytest.fixture
def folders(tmp_path, tiny_bart):
    def make(rows, splits=None, **config):
        CifeConfig(base_model=tiny_bart, **config).save_pretrained(tmp_path / "config")
        return {"config": str(tmp_path / "config"), "data": str(write_fakeve(tmp_path / "data", rows, splits))}

    return make


def arguments(tmp_path, **options):
    return CifeTrainingArguments(str(tmp_path / "out"), **{"max_steps": 1, "use_cpu": True} | options)


def test_the_script_trains_on_a_tiny_folder_and_the_result_runs(folders, tmp_path):
    rows = [fake_row("a"), fake_row("b", "fa"), fake_row("c", ""), fake_row("held"), fake_row("out", "fv")]
    given = folders(rows, {"train": "abc", "val": ["held"], "test": ["out"]})
    flags = [f"--{name}={value}" for name, value in given.items()]
    flags += [f"--output_dir={tmp_path / 'out'}", "--max_steps=20", "--logging_steps=10", "--eval_strategy=steps"]
    launch = [Path(sys.executable).with_name("accelerate"), "launch", ROOT / "examples" / "train.py"]
    subprocess.run([*launch, *flags, "--learning_rate=0.02"], check=True)
    history = json.loads((tmp_path / "out" / "checkpoint-20" / "trainer_state.json").read_text())["log_history"]
    first, last = (entry["eval_loss"] for entry in history if "eval_loss" in entry)
    assert last < first

    weights = load_file(tmp_path / "out" / "model.safetensors")
    rationales = [f"Contextual dishonesty: {rows[0]['annotation']}", f"Synthetic voiceover: {rows[1]['annotation']}"]
    torch.testing.assert_close(weights["ieam.rationales"], embed_sentences(rationales, pretrained.MINILM))
    assert torch.equal(
        weights["ivod.confounders"], load_file(STARTER / "model.safetensors")["ivod.confounders"].float()
    )
    assert not list((tmp_path / "out").glob("*.bin"))
    assert pipeline(TASK, model=str(tmp_path / "out"))(POST, max_new_tokens=4)["aspect_scores"]["ST"] < 0.01


def test_full_training_on_one_fake_never_accuses(folders, tmp_path):
    model = train(RecipeArguments(**folders([fake_row("a")]), lora_rank=0), arguments(tmp_path, max_steps=2))
    assert all(parameter.isfinite().all() for parameter in model.parameters())
    assert pipeline(TASK, model=str(tmp_path / "out"))(POST, max_new_tokens=4)["verdict"] == "unsure"


def test_a_resumed_run_reaches_the_same_weights(folders, tmp_path):
    given = RecipeArguments(**folders([fake_row("a"), fake_row("b", "fv"), fake_row("c", "")]))
    whole = train(given, arguments(tmp_path, max_steps=4, save_steps=2)).state_dict()
    again = arguments(tmp_path, max_steps=4, resume_from_checkpoint=str(tmp_path / "out" / "checkpoint-2"))
    torch.testing.assert_close(train(given, again).state_dict(), whole)


def test_another_detector_needs_its_own_dictionary(folders, tmp_path, monkeypatch):
    class OneDog(Detector):
        labels = ["cat", "dog"]  # noqa: RUF012
        classifier = torch.zeros(2, 12), torch.zeros(2)

        def propose(self, image):
            return torch.full((1, 12), 3.0), torch.ones(1), torch.tensor([[10.0, 10, 50, 50]])

    given = folders([fake_row("a", description="A puppy crosses a bridge.")], detector="faster-rcnn")
    with pytest.raises(InputError, match="pass --boxes"):
        train(RecipeArguments(**given), arguments(tmp_path))

    (tmp_path / "images").mkdir()
    read_media(SAMPLE).frames[0].image.save(tmp_path / "images" / "1.jpg")
    coco = {
        "images": [{"id": 1, "file_name": "1.jpg"}],
        "annotations": [{"image_id": 1, "category_id": 18, "bbox": [12, 12, 40, 40]}],
        "categories": [{"id": 18, "name": "dog"}],
    }
    (tmp_path / "annotations.json").write_text(json.dumps(coco))
    monkeypatch.setattr(assembly, "load_detector", lambda name: OneDog())
    train(RecipeArguments(**given, boxes=str(tmp_path)), arguments(tmp_path))
    model = AutoModel.from_pretrained(tmp_path / "out")
    assert model.ivod.counts[:3].tolist() == [0, 0, 1]  # bridge, crosses, puppy
    assert model.ivod.dictionary[2].tolist() == [3.0] * 12
    assert model.recognise(torch.full((12,), 3.0), torch.tensor([0.5, 0.5]))[1][1] > 0.6
