"""MRGT: BART with a relation graph over its encoder's states."""

import torch
from torch import Tensor, nn
from transformers import BartConfig, BartForConditionalGeneration

from ..labels import Segment

LORA_TARGETS = r".*\.(q_proj|k_proj|v_proj|out_proj|fc1|fc2)"


class Mrgt(nn.Module):
    def __init__(self, config: BartConfig, graph_gate: float) -> None:
        super().__init__()
        self.bart = BartForConditionalGeneration(config)
        self.graph_weight = nn.Parameter(torch.eye(self.bart.lm_head.in_features))
        self.graph_gate = nn.Parameter(torch.full((1,), graph_gate))

    def forward(self, embeddings: Tensor, attention_mask: Tensor, edges: Tensor) -> Tensor:
        """`F + gate · A·F·W / (degree + 1)`."""
        states = self.bart.get_encoder()(inputs_embeds=embeddings, attention_mask=attention_mask).last_hidden_state
        edges = edges.to(states.dtype)  # (B, S, S)
        return states + self.graph_gate * (edges @ states @ self.graph_weight) / (edges.sum(-1, keepdim=True) + 1)


def relation_edges(segments: Tensor, words: Tensor, categories: Tensor) -> Tensor:
    """A (B, S, S): self-loops, neighbours in a segment, equal content words across segments, text to object words.

    Each input is (B, S), indexed by subword. `words` and `categories` are -1 for a token that has none.
    """

    def equal(ids: Tensor, known: Tensor) -> Tensor:
        return (ids[:, :, None] == ids[:, None]) & known[:, :, None]

    positions = torch.arange(segments.shape[1], device=segments.device)
    distance = (positions[:, None] - positions).abs()
    same_segment = equal(segments, segments != Segment.MARKUP)
    is_object = segments == Segment.OBJECTS
    return (
        (distance == 0)
        | (same_segment & (distance == 1))
        | (equal(words, words >= 0) & ~same_segment)
        | (equal(categories, categories >= 0) & (is_object[:, :, None] != is_object[:, None]))
    )
