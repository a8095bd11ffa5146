"""Spares DeBERTa most of its work on relative positions, which it would project anew, all 512, in every pass."""

from functools import cache
from typing import Any

from torch import Tensor, nn

DISTANCE_STEP = 16


def keep_near_positions(view: Any, shared: Any, adapters: list[Any], length: int) -> None:
    """Have a `view` of the `shared` encoder take the few that a text can need. `adapters` are those of its layers."""
    distances, middle = shared.rel_embeddings.weight, shared.rel_embeddings.num_embeddings // 2
    farthest = int(shared.get_rel_pos(distances.new_empty(1, length, 0)).max())
    span = min(middle, farthest + DISTANCE_STEP - farthest % DISTANCE_STEP)
    near = slice(middle - span, middle + span)
    view.rel_embeddings = nn.Embedding.from_pretrained(distances[near])
    for layer, projections, loras in zip(view.layer, _projections(shared), adapters, strict=True):
        attention = layer.attention.self
        attention.pos_ebd_size, attention.share_att_key = span, False
        for name, projected in projections.items():
            setattr(attention, f"pos_{name}", _Projected(projected[near], loras and loras[f"attention-self-{name}"]))


@cache
def _projections(shared: Any) -> list[dict[str, Tensor]]:
    positions = shared.get_rel_embedding()
    return [
        {name: getattr(layer.attention.self, name)(positions) for name in ("query_proj", "key_proj")}
        for layer in shared.layer
    ]


class _Projected(nn.Module):
    def __init__(self, projected: Tensor, lora: nn.Module | None) -> None:
        super().__init__()
        self.projected, self.lora = projected, lora

    def forward(self, positions: Tensor) -> Tensor:
        return self.projected[None] + (self.lora(positions) if self.lora else 0)
