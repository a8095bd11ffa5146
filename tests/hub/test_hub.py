"""Round trips through the real client, against a Hub on loopback."""

import json
import os
import subprocess
import sys
from pathlib import Path
from shutil import rmtree

import pytest
import torch
from conftest import ROOT, arguments, fake_row, run_example, run_snippets, serving, write_fakeve
from huggingface_hub import HfApi, ModelCard, constants
from loopback_hub import TOKEN, make_hub, sha
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoProcessor, AutoTokenizer, pipeline
from transformers.utils import hub as library

from cife_cli import main
from modeling_cife import STARTER, TASK, CifePipeline, InputError, load_fakeve, save_fakeve
from modeling_cife.hub.cards import MARK
from modeling_cife.runtime import pretrained
from modeling_cife.training.trainer import CifeTrainer

WHOLE = {
    "README.md",
    "auto_cife.py",
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "processor_config.json",
}


@pytest.fixture(params=["mrgt", "qwen2_vl"])
def backbone(request):
    return request.param


@pytest.fixture
def hub(monkeypatch, tmp_path, tiny_bart, starter):
    """The repositories. The client is pointed here, and has an empty cache and no token."""
    with serving(handler := make_hub()) as address:
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "default-cache"))
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no-token"))
        monkeypatch.setattr(library, "_hf_api", None)
        monkeypatch.setenv("HF_ENDPOINT", address)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        yield handler.repos


@pytest.fixture
def shareable(hub, make_model, backbone, processor, request):
    """A pipeline whose base model and entailment model are private repositories of the Hub."""
    explain = CifePipeline(model=(model := make_model(backbone)), processor=processor)
    for setting in ("base_model", "judge_model"):
        name = f"org/{setting}-{abs(hash(request.node.name))}"
        files = {path.name: path.read_bytes() for path in Path(getattr(processor, setting)).iterdir()}
        hub[name] = {"private": True, "commits": [files]}
        setattr(model.config, setting, name)
        setattr(processor, setting, name)
    model.config.frame_encoder = ""
    return explain


def logits(model, processor, cases):
    return model(**processor.collate([processor.encode(case, "It fits.") for case in cases])).logits


def test_a_pipeline_goes_up_privately_and_comes_back(
    hub, shareable, make_model, backbone, cases, tmp_path, monkeypatch
):
    shareable.push_to_hub("org/cife", token=TOKEN)
    (files,) = hub["org/cife"]["commits"]
    assert (hub["org/cife"]["private"], set(files)) == (True, WHOLE)
    assert not any(str(tmp_path.parent).encode() in content for content in files.values())
    assert ModelCard(files["README.md"].decode()).data.base_model == shareable.model.config.base_model
    with pytest.raises(OSError, match="org/cife"):
        AutoModel.from_pretrained("org/cife")

    options = {"token": TOKEN, "cache_dir": tmp_path / "cache"}
    loaded = pipeline(TASK, "org/cife", token=TOKEN, model_kwargs={"cache_dir": tmp_path / "cache"})
    expected = logits(shareable.model, loaded.processor, cases)
    torch.testing.assert_close(logits(loaded.model, loaded.processor, cases), expected)
    assert len(loaded.explain_cases(cases)) == 2
    assert not list(tmp_path.glob("default-cache/**/*.safetensors")) + list(
        tmp_path.glob("default-cache/**/tokenizer*")
    )

    loaded.model.style_embedding.weight.data += 1
    loaded.model.push_to_hub("org/cife", token=TOKEN)
    first, second = (AutoModel.from_pretrained("org/cife", revision=name, **options) for name in (sha(0), "main"))
    torch.testing.assert_close(logits(first, loaded.processor, cases), expected)
    assert not torch.allclose(logits(second, loaded.processor, cases), expected)

    hub.clear()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    half = AutoModel.from_pretrained("org/cife", dtype="bfloat16", **options)
    assert {parameter.dtype for parameter in half.parameters()} == {torch.bfloat16}
    assert (
        AutoProcessor.from_pretrained("org/cife", revision=sha(0), **options).categories == loaded.processor.categories
    )
    with pytest.raises(OSError, match="cached files"):  # this revision's processor was never downloaded
        AutoProcessor.from_pretrained("org/cife", **options)


@pytest.mark.parametrize("backbone", ["qwen2_vl"])
@pytest.mark.processes
def test_the_auto_classes_load_it_without_the_import(hub, shareable, tmp_path):
    shareable.push_to_hub("org/cife", token=TOKEN)
    script = """if True:
        from transformers import AutoModel, AutoProcessor
        for auto in (AutoProcessor, AutoModel):
            print(type(loaded := auto.from_pretrained("org/cife", trust_remote_code=True)).__name__)
            loaded.save_pretrained("again")
            auto.from_pretrained("again", trust_remote_code=True)"""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("HF_HUB")}
    clean |= {"HF_TOKEN": TOKEN, "HF_HOME": str(tmp_path / "home")}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=clean, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (0, ["CifeProcessor", "CifeForExplanationGeneration"]), done.stderr
    assert {path.name for path in (tmp_path / "again").iterdir()} == WHOLE - {"README.md"}


def test_the_trainer_uploads_the_checkpoint_alone(hub, shareable, cases, tmp_path):
    processor = AutoProcessor.from_pretrained(shareable.save_pretrained(tmp_path / "p") or tmp_path / "p", token=TOKEN)
    pushing = arguments(tmp_path, push_to_hub=True, hub_model_id="org/run", hub_token=TOKEN, save_steps=1)
    trainer = CifeTrainer(shareable.model, processor, pushing, [processor.encode(case, "No.") for case in cases])
    trainer.train()
    (tmp_path / "out" / "rows.jsonl").write_text("private rows")
    trainer.push_to_hub()
    assert hub["org/run"]["private"]
    assert [set(files) for files in hub["org/run"]["commits"]] == [WHOLE] * 2


def test_the_command_publishes_with_scores_and_keeps_a_written_card(hub, tmp_path, monkeypatch, capsys):
    assert main(["publish", str(STARTER), "org/cife"]) == 2
    assert "hf auth login" in capsys.readouterr().err
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    (scores := tmp_path / "scores.json").write_text(json.dumps({"rougeL": 30.5, "meteor": None}))
    assert main(["publish", str(STARTER), "org/cife", "--public", "--scores", str(scores), "--dataset", "mine"]) == 0
    card = hub["org/cife"]["commits"][0]["README.md"].decode()
    assert not hub["org/cife"]["private"]
    assert [(r.metric_type, r.metric_value) for r in ModelCard(card).data.eval_results] == [("rougeL", 30.5)]
    HfApi().upload_file(
        path_or_fileobj=card.replace(MARK, "Mine").encode(), path_in_repo="README.md", repo_id="org/cife"
    )
    assert main(["publish", str(STARTER), "org/cife", "--public"]) == 0
    assert b"Mine" in hub["org/cife"]["commits"][-1]["README.md"]


def test_what_others_could_not_load_is_not_published(hub, make_model, processor, tmp_path, capsys):
    CifePipeline(model=make_model(), processor=processor).save_pretrained(folder := tmp_path / "model")
    assert main(["publish", str(folder), "org/cife"]) == 2
    assert "on this machine" in capsys.readouterr().err
    weights = load_file(folder / "model.safetensors")
    save_file({name: value for name, value in weights.items() if "lora_A" not in name}, folder / "model.safetensors")
    assert main(["publish", str(folder), "org/cife"]) == 2
    assert "lacks" in capsys.readouterr().err
    assert not hub


def test_a_pinned_model_that_was_fetched_once_needs_no_network(hub, tiny_bart, monkeypatch):
    files = {path.name: path.read_bytes() for path in Path(tiny_bart).iterdir()}
    hub["org/pinned"], name = {"private": False, "commits": [files]}, f"org/pinned@{sha(0)}"
    pretrained.fetch(AutoModel, name)
    assert len(pretrained.fetch(AutoTokenizer, name)) > 50_000  # the model's files alone would give an empty one
    monkeypatch.setattr("httpx2.Client.send", lambda *_, **__: pytest.fail("the Hub was asked"))
    assert pretrained.fetch(AutoModel, name).name_or_path == "org/pinned"
    assert len(pretrained.fetch(AutoTokenizer, name)) > 50_000


@pytest.mark.parametrize("lost", ["snapshots", "tokenizer*", "model.safetensors"])
def test_a_pruned_model_is_fetched_again_or_named(hub, tiny_bart, tmp_path, monkeypatch, lost):
    files = {path.name: path.read_bytes() for path in Path(tiny_bart).iterdir()}
    hub["org/pinned"], name = {"private": False, "commits": [files]}, f"org/pinned@{sha(0)}"

    def fetch():
        found = [pretrained.fetch(kind, name, cache_dir=tmp_path) for kind in (AutoModel, AutoTokenizer)]
        return len(found[1])

    size = fetch()
    for path in list(tmp_path.glob(f"models--*/**/{lost}")):
        rmtree(path) if path.is_dir() else path.unlink()
    with monkeypatch.context() as offline:
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(InputError, match="org/pinned: this model is not in the cache"):
            fetch()
    assert fetch() == size > 50_000


def test_a_public_repository_takes_nothing_unless_that_is_asked(hub, shareable, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    hub["org/open"] = {"private": False, "commits": []}
    shareable.save_pretrained(tmp_path / "model")
    assert main(["publish", str(tmp_path / "model"), "org/open"]) == 2
    assert "the repository is public" in capsys.readouterr().err
    with pytest.raises(InputError, match="is public"):
        shareable.push_to_hub("org/open")
    assert not hub["org/open"]["commits"]
    assert main(["publish", str(tmp_path / "model"), "org/open", "--public"]) == 0


def test_a_card_that_is_not_valid_is_kept_or_named(hub, shareable, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    card = b"---\nlicense: [unclosed\n---\nWritten here."
    hub["org/cife"] = {"private": True, "commits": [{"README.md": card}]}
    shareable.push_to_hub("org/cife")
    assert hub["org/cife"]["commits"][-1]["README.md"] == card
    with pytest.raises(InputError, match="must be one of"):
        shareable.push_to_hub("org/other", license="made-up")


def test_the_example_and_the_docs_run(hub, shareable, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    shareable.save_pretrained("runs/cife")
    run_example("publish.py", "runs/cife", "org/example")
    assert run_snippets("docs/sharing.md")
    assert set(hub["org/example"]["commits"][0]) == set(hub["org/cife-mrgt"]["commits"][0]) == WHOLE


def test_the_starters_card_has_valid_metadata():
    data = ModelCard.load(ROOT / "MODEL_CARD.md").data
    assert data.license
    assert data.base_model
    assert {result.metric_type for result in data.eval_results} >= {"rougeL", "auc"}


def test_a_data_set_goes_to_parquet_and_back(tmp_path):
    rows = [
        fake_row("007"),
        fake_row("-x", "", audio_transcript=""),
        fake_row(3, audio_transcript=None, description="é"),
    ]
    data = load_fakeve(write_fakeve(tmp_path / "a", rows, {"train": ["007", "-x"], "val": [], "test": [3]}))
    save_fakeve(data, tmp_path / "b", parquet=True)
    save_fakeve(load_fakeve(tmp_path / "b"), tmp_path / "c")
    for split in ("train", "test"):
        data[split].to_parquet(tmp_path / "d" / "data" / f"{split}-00000-of-00001.parquet")
    for name in "bcd":
        assert {k: v.to_list() for k, v in load_fakeve(tmp_path / name).items()} == {
            k: v.to_list() for k, v in data.items()
        }
    with pytest.raises(InputError, match="already holds"):
        save_fakeve(data, tmp_path / "a", parquet=True)
