import torch
from safetensors.torch import load_file

from modeling_cife.data.titles import written_titles
from modeling_cife.evidence.edges import HEADS
from modeling_cife.training import edges


def test_the_heads_are_fitted_in_the_form_that_ships_and_beat_chance(tmp_path, monkeypatch):
    monkeypatch.setattr(edges, "HEADS", path := tmp_path / "edges.safetensors")
    monkeypatch.setattr(edges, "written_titles", lambda split: written_titles(split)[:500])
    monkeypatch.setattr(edges, "MAX_SENTENCES", 40)
    assert min(edges.fit_edges()) > 0.6
    torch.testing.assert_close(*({name: own.shape for name, own in load_file(file).items()} for file in (path, HEADS)))
