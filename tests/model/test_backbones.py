"""What is particular to each base model."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from modeling_cife.core.labels import Segment
from modeling_cife.model.backbones.haav import attend_by_view, contrastive_loss, views_of


def test_mrgt_without_its_graph_differs(make_model, processor, cases):
    batch = processor.collate([processor.encode(case) for case in cases])
    on, off = (make_model(use_graph=flag, output_hidden_states=True)(**batch).memory for flag in (True, False))
    assert not torch.allclose(on, off)


def test_markup_joins_the_view_that_it_introduces():
    assert views_of(torch.tensor([[0, 1, 0, 5, 0, 0, 3, 0]])).tolist() == [[1, 1, 5, 5, 3, 3, 3, 1]]


def test_haav_encodes_each_view_alone(make_model, processor, cases):
    model, batch = (
        make_model(backbone="haav", use_verdict=False, output_hidden_states=True),
        processor.collate([processor.encode(cases[1])]),
    )
    before = model(**batch)
    after = model(**batch | {"input_ids": batch["input_ids"] + (batch["segment_ids"] == Segment.SPEECH)})
    is_speech = before.memory_mask[0, Segment.SPEECH - 1, 0]
    assert torch.equal((before.memory != after.memory).any(-1)[0], is_speech)


@given(st.lists(st.integers(0, 2), min_size=1, max_size=9))
def test_attention_by_view_starts_as_plain_attention(view_of):
    torch.manual_seed(0)
    query, key, value = torch.randn(1, 2, 3, 4), *torch.randn(2, 1, 2, len(view_of), 4)
    views = (torch.tensor(view_of) == torch.arange(3)[:, None])[None, :, None]
    plain = torch.nn.functional.scaled_dot_product_attention(query, key, value).transpose(1, 2)
    torch.testing.assert_close(attend_by_view(None, query, key, value, views, 0.5, torch.zeros(2, 4, 4))[0], plain)
    learned = attend_by_view(None, query, key, value, views, 0.5, torch.randn(2, 4, 4))[0]
    assert torch.allclose(learned, plain, atol=1e-5) == (len(set(view_of)) == 1)


def test_the_contrastive_loss_ties_a_posts_own_summaries():
    present = torch.tensor([[True, True, False]] * 2)
    assert contrastive_loss(torch.eye(2)[torch.tensor([[0, 0, 1], [1, 1, 0]])], present) == pytest.approx(0, abs=1e-5)
    assert contrastive_loss(torch.eye(2)[torch.tensor([[0, 1, 1], [1, 0, 0]])], present) == pytest.approx(1 / 0.06)


def test_amfm_enhances_a_frame_by_the_rest_of_its_video_and_not_by_padding(make_model):
    enhance, present = make_model(backbone="amfm").backbone.enhance, torch.tensor([[True, True, False]])
    frames = torch.randn(1, 3, 16)
    first = [enhance(frames + shift[:, None], present)[0, 0] for shift in torch.eye(3) * torch.tensor([0, 1, 1])]
    assert not torch.allclose(first[0], first[1])
    assert torch.equal(first[0], first[2])
