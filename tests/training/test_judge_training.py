import numpy as np
import pytest
import torch
from conftest import arguments, fake_row
from safetensors.torch import load_file
from transformers import pipeline

from modeling_cife import STARTER, TASK
from modeling_cife.core.labels import SIGNALS, Finding, Verdict
from modeling_cife.data.corrections import with_right_words
from modeling_cife.data.titles import Titled
from modeling_cife.encoding.claims import CLAIM_TOKENS
from modeling_cife.perception.observations import Clip
from modeling_cife.training.arguments import RecipeArguments
from modeling_cife.training.calibration import MAX_ACCUSED, Readings, calibrate
from modeling_cife.training.judge_rows import collate_claims, deconfound, encode_titles
from modeling_cife.training.judge_trainer import fit_judge
from modeling_cife.training.recipe import train

CLIP = Clip.from_text("Good evening. The bridge stays closed.")
POST = {"title": "Bridge reopens", "transcript": CLIP.transcript}


def test_the_judge_learns_findings_words_passages_and_corrections(make_model, processor, tmp_path):
    titles = [
        Titled("Bridge is open", CLIP, "contradicted", ((10, 14),), CLIP.speech[1]),
        Titled("Host says good evening", CLIP, "supported", None, CLIP.speech[0]),
    ]
    titles[:1] = with_right_words([titles[0], Titled("Bridge is closed", CLIP)])[:1]
    judge, rows = (model := make_model()).judge, deconfound(list(encode_titles(titles, model, processor)), model)
    fit_judge(judge, rows, arguments(tmp_path, max_steps=-1), epochs=500, rate=0.02, size=16)
    found = judge(*(collate_claims(rows)[name] for name in CLAIM_TOKENS))
    assert found.findings.argmax(-1).tolist() == [Finding.CONTRADICTED, Finding.SUPPORTED]
    assert (found.words > 0).nonzero().tolist() == [[0, 2]]
    assert found.passages.argmax(-1).tolist() == [1, 0]
    right = rows[0]["claim_ids"][found.instead[0, : len(rows[0]["claim_ids"])] > 0]
    assert processor.judge_tokenizer().decode(right) == "closed."


def test_only_the_sentence_with_the_wrong_words_takes_a_false_titles_label(make_model, processor):
    post = Titled("Rain all day. Bridge is open", CLIP, "contradicted", ((24, 28),))
    assert [row["wrong"].tolist() for row in encode_titles([post], make_model(), processor)] == [[0, 0, 1]]


def test_a_users_posts_change_the_judge_and_nothing_else(checkpoint, folders, tmp_path):
    given = folders([fake_row("a", annotation=None), fake_row("b", "")]) | {"config": str(checkpoint)}
    train(RecipeArguments(**given, judge_only=True, judge_epochs=20), arguments(tmp_path, max_steps=-1))
    before, after = (load_file(folder / "model.safetensors") for folder in (checkpoint, tmp_path / "out"))
    assert {key.split(".")[0] for key in before if not torch.equal(before[key], after[key])} == {"judge"}
    old, new = (pipeline(TASK, model=str(folder))(POST)["score"] for folder in (checkpoint, tmp_path / "out"))
    assert old != new


def test_a_new_model_starts_from_the_starters_judge(folders, tmp_path, starter):
    given, entailer = folders([fake_row("a")]), starter.model.config.judge_model
    overrides = f"judge_model={entailer}"
    model = train(RecipeArguments(**given, config_overrides=overrides, judge_epochs=0), arguments(tmp_path))
    assert model.config.misleading_above == starter.model.config.misleading_above
    for key, value in load_file(STARTER / "model.safetensors").items():
        assert not key.startswith(("judge", "scales")) or torch.equal(model.state_dict()[key], value.float())


def test_calibration_gives_probabilities_and_holds_accusations_down(make_model):
    """The judge here is far too sure of itself: its log-odds are four times the true ones."""
    torch.manual_seed(0)
    is_false, model = torch.arange(1500) % 3 == 0, make_model()
    logits = torch.full((1500, 1, len(Finding)), -30.0)
    logits[:, 0, Finding.SUPPORTED], logits[:, 0, Finding.CONTRADICTED] = 0, 2 * (torch.randn(1500) + is_false - 0.5)
    logits[:, 0, Finding.CONTRADICTED] *= 2
    kinds, present = np.where(is_false, "contradicted", "honest"), torch.ones(1500, 1, dtype=torch.bool)
    signals = torch.zeros(1500, len(SIGNALS))
    readings = Readings(
        kinds,
        np.full(1500, "own"),
        np.full(1500, "text"),
        logits.softmax(-1),
        present,
        present.float(),
        0.0 * present,
        signals,
    )
    before = model.scales.weight.clone()
    calibrate(model.bench(), readings)
    judged = readings.judged(model.bench())
    assert float(model.scales.weight[0, 0]) == pytest.approx(0.25, abs=0.05)
    assert torch.equal(model.scales.weight[1:], before[1:])
    assert 0 < (judged.verdicts[~is_false] == Verdict.MISLEADING).float().mean() <= MAX_ACCUSED

    # The worst honest post, in a source too small to tell, does not set the cut-off alone.
    before, worst = model.config.misleading_above, int(judged.scores.masked_fill(is_false, 0).argmax())
    readings.sources[1200:1320], readings.sources[1320:1440], readings.sources[worst] = "one", "two", "few"
    calibrate(model.bench(), readings)
    assert before - 0.05 < model.config.misleading_above < judged.scores[worst]
