import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from modeling_cife import InputError
from modeling_cife.model.backbones.mrgt import relation_edges
from modeling_cife.model.ieam import Ieam
from modeling_cife.model.ivod import Ivod


def test_ivod_computes_the_papers_equation():
    torch.manual_seed(0)
    ivod = Ivod(region_size=4, num_classes=3, num_categories=3, confounder_weight=0.5)
    ivod.class_categories.copy_(torch.tensor([0, 0, 2]))
    ivod.add_regions(torch.tensor([[2.0] * 4, [4.0] * 4]), torch.tensor([0, 0]))
    ivod.confounders[2] = 99  # it has no region, so it must not count
    x = torch.randn(4)
    _, logits = ivod(x, torch.tensor([0.5, 0.3, 0.2]))
    torch.testing.assert_close(logits, ivod.predictor(torch.cat([x, torch.full((4,), 0.8 * 0.5 * 3)])))


def test_ivod_refuses_another_detectors_regions():
    with pytest.raises(InputError, match=r"\(256, 91\), not \(1024, 90\)"):
        Ivod(256, 91, 200, 1.0)(torch.zeros(1024), torch.zeros(90))


@given(st.lists(st.integers(0, 3), min_size=1, max_size=20), st.integers(0, 20))
def test_adding_regions_in_two_steps_gives_the_means_of_one(categories, cut):
    features, categories = torch.randn(len(categories), 4, generator=torch.manual_seed(0)), torch.tensor(categories)
    ivod = Ivod(4, 2, 4, 1.0)
    ivod.add_regions(features[:cut], categories[:cut])
    ivod.add_regions(features[cut:], categories[cut:])
    means = [features[categories == index].mean(0).nan_to_num() for index in range(4)]
    torch.testing.assert_close(ivod.dictionary, torch.stack(means))


@given(st.lists(st.integers(0, 3), min_size=1, max_size=20), st.integers(-1, 19))
def test_each_aspect_counts_by_its_prior_however_many_rows_it_has(aspects, own):
    prior = (0.1, 0.2, 0.3, 0.4)
    ieam = Ieam(8, len(aspects), 4, prior, heads=2, dropout=0.0)
    ieam.aspects.copy_(torch.tensor(aspects))
    totals = torch.zeros(4).index_add(0, ieam.aspects, ieam.entry_weights(torch.tensor([own]))[0])
    visible = {aspect for row, aspect in enumerate(aspects) if row != own}
    torch.testing.assert_close(totals, torch.tensor([prior[aspect] * (aspect in visible) for aspect in range(4)]))


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("rows", [1, 3])
def test_a_training_row_cannot_see_its_own_rationale(rows, pooled):
    torch.manual_seed(0)
    ieam, states, own = Ieam(8, rows, 4, (0.25,) * 4, 2, 0.0, pooled), torch.randn(2, 5, 8), torch.tensor([0, -1])
    torch.nn.init.normal_(ieam.output.weight)
    ieam.rationales.normal_()
    before = ieam(states, own)
    ieam.rationales[0] += 1
    after = ieam(states, own)
    assert torch.equal(before[0], after[0])
    assert not torch.allclose(before[1], after[1])


def test_the_relation_graph_has_each_kind_of_edge_and_no_other():
    # Two title words, an object, three spoken words, and padding.
    segments = torch.tensor([[1, 1, 5, 3, 3, 3, 0, 0]])
    words = torch.tensor([[0, 1, -1, 1, -1, 1, -1, -1]])
    categories = torch.tensor([[7, -1, 7, -1, -1, -1, -1, -1]])
    edges = relation_edges(segments, words, categories)[0]
    assert torch.equal(edges, edges.T)
    assert edges.diagonal().all()
    assert edges.triu(1).nonzero().tolist() == [[0, 1], [0, 2], [1, 3], [1, 5], [3, 4], [4, 5]]


def test_reweighting_makes_a_rare_aspect_count_as_much_as_a_common_one():
    ieam = Ieam(8, 4, 4, (0.25,) * 4, heads=2, dropout=0.0)
    ieam.aspects.copy_(torch.tensor([0, 0, 0, 3]))
    assert ieam.row_weights(torch.tensor([0, 3, -1])).tolist() == pytest.approx([2 / 3, 2, 1])
