"""The fast layers compute what the plain ones do."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torch import nn

from modeling_cife.model import judge
from modeling_cife.perception import embeddings
from modeling_cife.runtime import converted, kernels, pretrained, products


@pytest.mark.parametrize("cache", [1, 3000, 2**20])
@given(st.integers(1, 3), st.sampled_from([1, 2, 4]), st.integers(1, 40), st.integers(1, 60), st.booleans())
def test_attention_is_the_same_in_parts(cache, rows, key_heads, queries, keys, is_masked):
    torch.manual_seed(0)
    query, (key, value) = torch.randn(rows, 4, queries, 8), torch.randn(2, rows, key_heads, keys, 8)
    mask = torch.randn(rows, 1, queries, keys) if is_masked else None
    plain = nn.functional.scaled_dot_product_attention(query, key, value, mask, enable_gqa=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "SCORES_IN_CACHE", cache)
        torch.testing.assert_close(kernels.attend(None, query, key, value, mask)[0], plain.transpose(1, 2))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("tokens", "at_once"), [(1, 2**20), (30, 1000)])
@torch.no_grad()
def test_8_bit_weights_are_within_a_percent(dtype, tokens, at_once, monkeypatch):
    monkeypatch.setattr(kernels, "WEIGHTS_AT_ONCE", at_once)
    torch.manual_seed(0)
    layers = {nn.Linear(64, 70): torch.randn(2, tokens, 64), nn.Embedding(600, 8): torch.randint(600, (2, tokens))}
    for (layer, inputs), kind in zip(layers.items(), (kernels.Int8Linear, kernels.Int8Embedding), strict=True):
        exact = layer(inputs)
        integers, scales = kernels.quantized(layer.weight)
        small = kind(layer, integers, scales.to(dtype)).to(dtype)(
            inputs.to(dtype) if inputs.is_floating_point() else inputs
        )
        assert (small - exact).norm() < 0.01 * exact.norm()


@pytest.mark.skipif(not kernels.HAS_ONEDNN, reason="needs oneDNN on x86")
@torch.no_grad()
def test_onednn_gives_the_plain_product(monkeypatch):
    monkeypatch.setattr(kernels, "HAS_AVX512", True)
    torch.manual_seed(0)
    layer, inputs = nn.Linear(64, 70), torch.randn(2, 3, 64)
    torch.testing.assert_close(kernels.linear(inputs, layer.weight, layer.bias), layer(inputs))


def rotated_form(layer):
    integers, scales = kernels.RotatedLinear.convert(layer.requires_grad_(False).weight)
    return kernels.RotatedLinear(layer, integers, scales.float())


@given(st.integers(0, 99), st.integers(1, 9), st.sampled_from([1, 100]), st.booleans())
def test_rounded_inputs_keep_each_token_accurate_whatever_its_size_and_its_outliers(seed, tokens, outlier, bias):
    torch.manual_seed(seed)
    layer, inputs = nn.Linear(128, 200, bias), torch.randn(2, tokens, 128) * 10 ** (6 * torch.rand(2, tokens, 1) - 3)
    inputs[..., seed] *= outlier
    exact, small = layer(inputs), rotated_form(layer)
    assert ((small(inputs) - exact).norm(dim=-1) < 0.025 * exact.norm(dim=-1)).all()
    torch.testing.assert_close(small(0 * inputs), layer(0 * inputs))


def test_the_largest_integers_do_not_overflow():
    integers = torch.full((64, 3), products.LARGEST, dtype=torch.int8)
    outputs = products.product(products.rotated(torch.ones(5, 64)), integers, torch.ones(3), torch.zeros(3))
    torch.testing.assert_close(outputs, torch.full((5, 3), 64.0 * products.LARGEST))


def test_a_rotated_layer_has_the_weight_of_the_plain_one():
    torch.manual_seed(0)
    layer = nn.Linear(128, 70)
    assert (rotated_form(layer).weight - layer.weight).norm() < 0.01 * layer.weight.norm()


def test_rounded_inputs_leave_a_pictures_embedding_as_it_was(monkeypatch):
    monkeypatch.setattr(pretrained, "fastest_dtype", lambda _: torch.float32)
    pictures, found = [Image.radial_gradient("L").convert("RGB")], []
    for load in (pretrained.load_model.__wrapped__, lambda *args, **_: pretrained.fetch(*args[:2])):
        monkeypatch.setattr(embeddings, "load_model", load)
        found += embeddings.embed_images(pictures, pretrained.SIGLIP)
    assert found[0] @ found[1] > 0.99


def test_a_processor_without_bfloat16_gets_the_same_reading(starter, monkeypatch):
    post = {"title": "The bridge has reopened", "transcript": "The bridge stays closed until spring."}
    expected = starter(post, max_new_tokens=1)["score"]
    monkeypatch.setattr(pretrained, "fastest_dtype", lambda _: torch.float32)
    monkeypatch.setattr(judge, "load_model", pretrained.load_model.__wrapped__)
    assert starter(post, max_new_tokens=1)["score"] == pytest.approx(expected, abs=0.01)


def test_converted_weights_are_made_once_unless_their_file_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(converted, "FOLDER", tmp_path)
    made = (torch.full((99,), count) for count in range(9))
    assert [int(converted.converted(name, lambda: {"a": next(made)})["a"][0]) for name in "aba"] == [0, 1, 0]
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:-1])
    assert converted.converted("a", lambda: {"a": next(made)})["a"][0] == 2
    monkeypatch.setattr(converted, "FOLDER", path / "under a file")
    assert converted.converted("a", lambda: {"a": next(made)})["a"][0] == 3
