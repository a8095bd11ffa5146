"""The docs' Python and the examples run as they are written. Those that upload are with the Hub's tests."""

import re

import pytest
import torch
from conftest import ROOT, SAMPLE, fake_row, run_example, run_snippets, write_fakeve
from safetensors.torch import load_file

from modeling_cife import STARTER, CifePipeline
from modeling_cife.perception import perceiver, store

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


@pytest.fixture
def backbone():
    return "qwen2_vl"


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/usage.md",
        "docs/transformers.md",
        "docs/explanations.md",
        "docs/training.md",
        "docs/evaluation.md",
    ],
)
def test_a_pages_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.setattr(perceiver, "open_store", lambda _, *rest: store.open_store(store.RECENT_FOLDER, *rest))
    write_fakeve(tmp_path / "DATA", [fake_row("a")])
    assert run_snippets(page)


def test_the_starter_is_fine_tuned_as_its_page_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in re.findall(r"```(\w*)\n(.*?)```", (ROOT / "docs" / "fine-tuning.md").read_text(), re.DOTALL):
        exec(block, names) if language else run_example("train.py", *block.split()[2:])
    before, after = (load_file(folder / "model.safetensors") for folder in (STARTER, tmp_path / "our-model"))
    changed = {key.split(".")[0] for key, value in before.items() if not torch.equal(value.to(after[key]), after[key])}
    assert {"judge", "backbone"} < changed
    assert "ivod" not in changed


def test_the_python_on_adapters_runs(make_model, backbone, processor, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("first", "second"):
        CifePipeline(model=make_model(backbone), processor=processor).save_pretrained(f"runs/{name}")
    assert run_snippets("docs/vision-language.md")
    assert (tmp_path / "runs" / "merged" / "model.safetensors").is_file()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_example_explains_a_video(capfd):
    run_example("explain.py", SAMPLE, "Strong winds delay rocket launch")
    printed = capfd.readouterr()
    assert printed.out.startswith("consistent: The video supports")
    assert not printed.err


def test_the_example_fine_tunes_a_vision_language_model(tiny_vlm, tiny_judge, tmp_path):
    data = write_fakeve(tmp_path / "data", [fake_row("a"), fake_row("b", "")])
    folders = ["--config", ROOT / "hub_configs" / "cife-smolvlm", "--data", data, "--output_dir", tmp_path / "out"]
    overrides = f"base_model={tiny_vlm('smolvlm')},judge_model={tiny_judge}"
    run_example("fine_tune_vlm.py", *folders, "--config_overrides", overrides, "--max_steps", 1)
    assert (tmp_path / "out" / "model.safetensors").is_file()
