import torch
from safetensors.torch import load_file

from modeling_cife.data.cut_titles import cut_titles, parse_cuts
from modeling_cife.evidence.cutter import WEIGHTS, Cut
from modeling_cife.training import cutter


def test_brackets_may_nest_and_cross():
    title = parse_cuts("Storm hits <Leeds [and> {[north] York}].")
    assert title.words == ["Storm", "hits", "Leeds", "and", "north", "York."]
    assert sorted(title.cuts) == [(2, 3, Cut.GO), (3, 5, Cut.GO), (4, 4, Cut.GO), (4, 5, Cut.STAND_ALONE)]


def test_it_is_trained_in_the_form_that_ships_and_learns_its_titles(tmp_path, monkeypatch):
    titles = [title for title in cut_titles("validation") if len(title.words) == 8][:4]
    monkeypatch.setattr(cutter, "WEIGHTS", path := tmp_path / "cutter.safetensors")
    monkeypatch.setattr(cutter, "cut_titles", lambda _: titles)
    monkeypatch.setattr(cutter, "EPOCHS", 120)
    monkeypatch.setattr(cutter, "LEARNING_RATE", 0.01)
    assert min(cutter.train_cutter()["GO"]) > 0.6
    torch.testing.assert_close(*({key: own.shape for key, own in load_file(file).items()} for file in (path, WEIGHTS)))
