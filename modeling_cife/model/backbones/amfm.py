"""AMFM: BART over frame features that gated attention with the whole video has enhanced."""

from typing import Any

import torch
from torch import Tensor, nn

from ...configuration_cife import CifeConfig
from .seq2seq import Seq2Seq


class Amfm(Seq2Seq):
    def __init__(self, base: Any, config: CifeConfig) -> None:
        super().__init__(base, config)
        size = base.lm_head.in_features
        self.query, self.key, self.value = (nn.Linear(size, size, bias=False) for _ in "qkv")
        self.gate = nn.Linear(2 * size, size)

    def enhance(self, frames: Tensor, present: Tensor) -> Tensor:
        """`f + sigmoid(W [f ; v]) · v`, where `v` is what the frames' mean attends to among them."""
        mean = (frames * present[..., None]).sum(1, keepdim=True) / present.sum(1).clamp(min=1)[:, None, None]
        video = nn.functional.scaled_dot_product_attention(
            self.query(mean), self.key(frames), self.value(frames), attn_mask=present[:, None]
        ).expand_as(frames)
        return frames + self.gate(torch.cat([frames, video], dim=-1)).sigmoid() * video
