"""HAAV (Kuo and Kira, 2023): each view of a post is encoded alone, and the decoder attends within, then across them."""

from copy import copy
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.distributed.nn.functional import all_gather
from torch.nn.utils.rnn import pad_sequence
from transformers import AttentionInterface

from ...configuration_cife import CifeConfig
from ...core.labels import Segment
from .base import Encoded, Tokens
from .seq2seq import Seq2Seq

VIEWS = [segment for segment in Segment if segment != Segment.MARKUP]
CONTRASTIVE_WEIGHT = 0.05
TEMPERATURE = 0.06
ATTENTION = "cife_views"


class Haav(Seq2Seq):
    def __init__(self, base: Any, config: CifeConfig) -> None:
        super().__init__(base, config)
        self.dropout = config.view_dropout
        layers = base.get_decoder().layers
        first = layers[0].encoder_attn
        self.projections = nn.Parameter(torch.eye(first.embed_dim).repeat(len(VIEWS), 1, 1))
        self.across = nn.Parameter(torch.zeros(len(layers), first.num_heads, first.head_dim, first.head_dim))
        for layer in layers:
            layer.encoder_attn.config = copy(base.config)
            layer.encoder_attn.config._attn_implementation = ATTENTION
            if lent := getattr(layer.encoder_attn, "lent", None):  # by an adapter that was swapped out
                lent.remove()
            layer.encoder_attn.lent = layer.encoder_attn.register_forward_pre_hook(self._lend_weights, with_kwargs=True)

    def forward(self, tokens: Tokens) -> Encoded:
        """The states are laid out view after view. The mask is (B, views, 1, S')."""
        view_of = views_of(tokens.segments) * tokens.mask
        views = [self._encode_view(tokens, view_of == view, index) for index, view in enumerate(VIEWS)]
        states, segments, mask = (
            torch.cat([getattr(view, name) for view in views], dim=1) for name in ("states", "segments", "mask")
        )
        blocks = torch.block_diag(*(mask.new_ones(1, view.mask.shape[1]) for view in views))  # (views, S')
        members = mask[:, None] & blocks
        if not self.training:
            return Encoded(states, segments, members[:, :, None])
        summaries = torch.stack([view.states[:, 0] for view in views], dim=1)
        loss = CONTRASTIVE_WEIGHT * contrastive_loss(summaries, members.any(-1))
        return Encoded(states, segments, self._drop(members)[:, :, None], loss)

    def _encode_view(self, tokens: Tokens, belongs: Tensor, index: int) -> Encoded:
        """One view's tokens behind their mean, which becomes its summary."""

        def gather(values: Tensor) -> Tensor:
            return pad_sequence([row[kept] for row, kept in zip(values, belongs, strict=True)], batch_first=True)

        embeddings, mask = gather(tokens.embeddings) @ self.projections[index], gather(belongs)
        mean = embeddings.sum(1, keepdim=True) / mask.sum(1).clamp(min=1)[:, None, None]
        states, mask = torch.cat([mean, embeddings], dim=1), torch.cat([belongs.any(1, keepdim=True), mask], dim=1)
        if belongs.any():
            states = nn.functional.dropout1d(self.encode(tokens, states, mask).mT, self.dropout, self.training).mT
        return Encoded(states, nn.functional.pad(gather(tokens.segments), (1, 0)), mask)

    def _drop(self, members: Tensor) -> Tensor:
        """Hide random tokens and views from the decoder, but never all of a post."""
        views, tokens = (torch.rand_like(draw, dtype=torch.float) for draw in (members[..., :1], members[:, :1]))
        kept = members & (views >= self.dropout) & (tokens >= self.dropout)
        return torch.where(kept.any((1, 2), keepdim=True), kept, members)

    def _lend_weights(self, attention: nn.Module, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        return args, kwargs | {"across": self.across[attention.layer_idx]}  # type: ignore[index]


def views_of(segments: Tensor) -> Tensor:
    """Each token's view. Markup introduces the part after it, and the markup at the end goes with the title."""
    length = segments.shape[1]
    places = torch.arange(length, device=segments.device).masked_fill(segments == Segment.MARKUP, length)
    return nn.functional.pad(segments, (0, 1), value=Segment.TITLE).gather(1, places.flip(1).cummin(1).values.flip(1))


def attend_by_view(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    views: Tensor,
    scaling: float,
    across: Tensor,
    **_: Any,
) -> tuple[Tensor, Tensor]:
    """Attention within each view, then across what they gave. With `across` at zero it is the pretrained attention."""
    logits = (query @ key.mT * scaling)[:, None]  # (B, 1, H, T, S')
    logits = logits.masked_fill(~views[:, :, None], torch.finfo(logits.dtype).min / 2)  # (B, views, H, T, S')
    within = (shares := logits.softmax(-1)) @ value[:, None]  # (B, views, H, T, d)
    weights = (logits.logsumexp(-1) + ((query @ across)[:, None] * within).sum(-1)).softmax(1)
    return (weights[..., None] * within).sum(1).transpose(1, 2), (weights[..., None] * shares).sum(1)


def contrastive_loss(summaries: Tensor, present: Tensor) -> Tensor:
    """InfoNCE: a post's summaries (B, views, D) attract each other, and repel other posts' in every process."""
    summaries = nn.functional.normalize(summaries.float(), dim=-1) * present[..., None]
    if distributed.is_available() and distributed.is_initialized():
        summaries = torch.cat(all_gather(summaries))
    posts, views = summaries.any(-1).nonzero(as_tuple=True)
    points, itself = summaries[posts, views], torch.eye(len(posts), dtype=torch.bool, device=posts.device)
    shares = (points @ points.T / TEMPERATURE).masked_fill(itself, -2 / TEMPERATURE).log_softmax(-1)
    together = (posts[:, None] == posts) & ~itself
    return -shares[together].sum() / together.sum().clamp(min=1)


AttentionInterface.register(ATTENTION, attend_by_view)
