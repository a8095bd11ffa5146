"""Tells a title from a stump of one, by linear heads on the sentence encoder. `make edges` fits them."""

from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from transformers import AutoModel

from ..runtime.pretrained import MINILM, load_model, load_preprocessor

HEADS = Path(__file__).with_name("edges.safetensors")
LAYERS = (2, 4)  # the top ones keep the meaning, and lose the grammar


class Edge(IntEnum):
    """Whether a text begins as a title does, ends as one does, or is a phrase that a title could go without."""

    START = 0
    END = 1
    ADDED = 2


def edge_odds(texts: Sequence[str], device: str = "cpu") -> Tensor:
    """(texts, edges): the log-odds of each `Edge`, for English texts."""
    return torch.nn.functional.linear(edge_states(texts, device), **load_file(HEADS))


@torch.no_grad()
def edge_states(texts: Sequence[str], device: str = "cpu") -> Tensor:
    """Those of the first token, the last, and the one that closes the text. A closing mark would give the end away."""
    bare = [text.strip(" .!?,:;") for text in texts]
    inputs = load_preprocessor(MINILM)(bare, padding=True, truncation=True, return_tensors="pt").to(device)
    states = load_model(AutoModel, MINILM, device, torch.float32)(**inputs, output_hidden_states=True).hidden_states
    ends = inputs.attention_mask.sum(1, keepdim=True)
    places = torch.arange(len(texts))[:, None], torch.cat([torch.ones_like(ends), ends - 2, ends - 1], dim=1)
    return torch.cat([states[layer][places].flatten(1) for layer in LAYERS], dim=1).float().cpu()
