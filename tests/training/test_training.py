import json

import pytest
import torch
from conftest import ROOT, SAMPLE, arguments, fake_row, run_example
from safetensors.torch import load_file
from transformers import AutoModel, pipeline

from modeling_cife import STARTER, TASK, CifeProcessor, InputError
from modeling_cife.core.labels import Segment
from modeling_cife.dictionaries import dictionary
from modeling_cife.perception.embeddings import embed_sentences
from modeling_cife.perception.media import read_media
from modeling_cife.perception.objects import Detector
from modeling_cife.runtime import pretrained
from modeling_cife.training.arguments import RecipeArguments, parse_arguments
from modeling_cife.training.recipe import train

POST = {"title": "Bridge reopens", "transcript": "The bridge stays closed until spring."}


def test_the_script_trains_on_a_tiny_folder_and_the_result_runs(folders, tmp_path):
    rows = [fake_row("a"), fake_row("b", "fa"), fake_row("c", ""), fake_row("held"), fake_row("out", "fv")]
    given = folders(rows, {"train": "abc", "val": ["held"], "test": ["out"]})
    flags = [f"--{name}={value}" for name, value in given.items()]
    flags += [f"--output_dir={tmp_path / 'out'}", "--max_steps=20", "--logging_steps=10", "--eval_strategy=steps"]
    flags += ["--learning_rate=0.02", "--report_to=tensorboard", "--generation_max_length=8", "--judge_epochs=0"]
    run_example("train.py", *flags)
    history = json.loads((tmp_path / "out" / "checkpoint-20" / "trainer_state.json").read_text())["log_history"]
    first, last = (entry["eval_loss"] for entry in history if "eval_loss" in entry)
    assert last < first
    assert {"eval_bleu4", "eval_rougeL", "eval_sentbert", "eval_invented"} <= history[1].keys()
    assert any(b"eval/rougeL" in log.read_bytes() for log in (tmp_path / "out").rglob("events.out.tfevents.*"))

    weights = load_file(tmp_path / "out" / "model.safetensors")
    rationales = [f"Contextual dishonesty: {rows[0]['annotation']}", f"Synthetic voiceover: {rows[1]['annotation']}"]
    torch.testing.assert_close(weights["ieam.rationales"], embed_sentences(rationales, pretrained.MINILM))
    assert torch.equal(
        weights["ivod.confounders"], load_file(STARTER / "model.safetensors")["ivod.confounders"].float()
    )
    assert not list((tmp_path / "out").glob("*.bin"))
    explain = pipeline(TASK, model=str(tmp_path / "out"), model_kwargs={"use_reader": True})
    assert explain(POST, max_new_tokens=4)["aspect_scores"]["ST"] < 0.01


def test_full_training_on_one_fake_never_accuses(folders, tmp_path):
    model = train(RecipeArguments(**folders([fake_row("a")]), lora_rank=0), arguments(tmp_path, max_steps=2))
    assert all(parameter.isfinite().all() for parameter in model.parameters())
    assert pipeline(TASK, model=str(tmp_path / "out"))(POST, max_new_tokens=4)["verdict"] == "unsure"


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
    monkeypatch.setattr(dictionary, "load_detector", lambda *_: OneDog())
    train(RecipeArguments(**given, boxes=str(tmp_path)), arguments(tmp_path))
    model = AutoModel.from_pretrained(tmp_path / "out")
    assert model.ivod.counts[:3].tolist() == [0, 0, 1]  # bridge, crosses, puppy
    assert model.ivod.dictionary[2].tolist() == [3.0] * 12
    assert model.recognise(torch.full((12,), 3.0), torch.tensor([0.5, 0.5]))[1][1] > 0.6


@pytest.mark.parametrize("name", ["cife-mrgt", "cife-haav", "cife-amfm", "cife-mrgt-paper"])
def test_every_recipe_trains_in_mixed_precision_and_explains(folders, tmp_path, tiny_bart, tiny_judge, name):
    given = folders([fake_row("a"), fake_row("b", "fv"), fake_row("c")], {"train": "ab", "val": "c", "test": ""})
    given |= {
        "config": ROOT / "hub_configs" / name,
        "config_overrides": f"base_model={tiny_bart},judge_model={tiny_judge}",
    }
    flags = [f"--{key}={value}" for key, value in given.items()] + [f"--output_dir={tmp_path / 'out'}"]
    train(
        *parse_arguments(
            [*flags, "--max_steps=1", "--bf16", "--activation_checkpointing", "--generation_max_length=30"]
        )
    )
    explain = pipeline(TASK, model=str(tmp_path / "out"))
    assert explain.model.config.backbone == name.split("-")[1]
    assert all(parameter.isfinite().all() for parameter in explain.model.parameters())
    assert explain(POST, max_new_tokens=30)["explanation"]


def test_the_papers_recipe_has_its_input_and_its_settings():
    folder = ROOT / "hub_configs" / "cife-mrgt-paper"
    processor = CifeProcessor.from_pretrained(folder)
    processor.categories = {"vehicle": ["lorry"]}
    inputs = processor(
        text="Bridge " * 50, transcript=" ".join(map(str, range(99))), description="A lorry waits.", return_tensors="pt"
    )
    segments = inputs["segment_ids"][0].tolist()
    assert {segment: segments.count(segment) for segment in set(segments) - {Segment.MARKUP}} == {
        Segment.TITLE: 32,
        Segment.OBJECTS: 1,
        Segment.SPEECH: 64,
    }
    _, found = parse_arguments([f"--config={folder}", "--data=data", "--num_train_epochs=2"])
    assert (found.learning_rate, found.warmup_steps, found.train_batch_size, found.patience) == (1e-4, 100, 16, 5)
    assert found.num_train_epochs == 2


@pytest.mark.parametrize(
    ("row", "flags", "cause"),
    [
        (fake_row("x7", annotation=None), {}, "'x7' is a fake with no annotation"),
        (fake_row("x7", audio_transcript=None), {}, "'x7' has no audio_transcript"),
        (fake_row("x7"), {"videos": str(ROOT / "examples")}, "'x7' has no video"),
        (fake_row("x7", "zz"), {}, "'x7'.*the class 'zz'"),
        (fake_row("x7", title=None), {}, "'x7'.*no title"),
        (fake_row("x7"), {"config_overrides": "backbone=lstm"}, "'lstm' is not one of mrgt"),
    ],
)
def test_a_bad_row_is_named_before_training_starts(folders, tmp_path, row, flags, cause):
    given = folders([fake_row("sample"), row], {"train": ["sample"], "val": [], "test": ["x7"]})
    with pytest.raises(InputError, match=cause):
        train(RecipeArguments(**given, **flags), arguments(tmp_path))
    assert not (tmp_path / "out" / "config.json").exists()
