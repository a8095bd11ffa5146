"""MRGT: BART with a relation graph over its encoder's states."""

from typing import Any

import torch
from torch import Tensor, nn

from ...configuration_cife import CifeConfig
from ...core.labels import Segment
from .base import Encoded, Tokens
from .seq2seq import Seq2Seq


class Mrgt(Seq2Seq):
    def __init__(self, base: Any, config: CifeConfig) -> None:
        super().__init__(base, config)
        self.use_graph, gate = config.use_graph, config.graph_gate
        self.graph_weight = nn.Parameter(torch.eye(base.lm_head.in_features))
        self.graph_gate = 1.0 if gate is None else nn.Parameter(torch.full((1,), gate))

    def forward(self, tokens: Tokens) -> Encoded:
        """`F + gate · A·F·W / (degree + 1)`."""
        states = self.encode(tokens, tokens.embeddings, tokens.mask)
        edges = relation_edges(tokens.segments, tokens.words, tokens.categories).to(states.dtype)  # (B, S, S)
        if not self.use_graph:
            edges = edges.tril().triu()  # A = I
        neighbours = (edges @ states @ self.graph_weight) / (edges.sum(-1, keepdim=True) + 1)
        return Encoded(states + self.graph_gate * neighbours, tokens.segments, tokens.mask)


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
