"""The fast layers compute what the plain ones do."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from modeling_cife.model import judge
from modeling_cife.runtime import converted, kernels, pretrained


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
