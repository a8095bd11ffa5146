"""The interventional video-object detector's head: P(Y | do(X)) over a dictionary Z of visual confounders."""

import torch
from torch import Tensor, nn

from ..core.errors import InputError


class Ivod(nn.Module):
    """`softmax(W [x ; Σ_i P(y_i | x) P(z_i) z_i] + b)`, where `x` is a frozen detector's feature after an adapter."""

    def __init__(self, region_size: int, num_classes: int, num_categories: int, confounder_weight: float) -> None:
        super().__init__()
        self.confounder_weight = confounder_weight  # P(z_i) times a scale
        self.confounders = nn.Buffer(torch.zeros(num_categories, region_size))  # Z
        self.counts = nn.Buffer(torch.zeros(num_categories, dtype=torch.long))
        self.class_categories = nn.Buffer(torch.zeros(num_classes, dtype=torch.long))
        self.down, self.up = nn.Linear(region_size, region_size // 4), nn.Linear(region_size // 4, region_size)
        self.predictor = nn.Linear(2 * region_size, num_classes)
        nn.init.zeros_(self.up.weight)
        nn.init.zeros_(self.up.bias)

    def forward(self, features: Tensor, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """The disentangled features (..., D) and the class logits after the intervention (..., C)."""
        given, built = (features.shape[-1], probabilities.shape[-1]), (self.up.out_features, len(self.class_categories))
        if given != built:
            raise InputError(f"Z was built for a detector whose (width, classes) are {built}, not {given}: rebuild it")
        features = self.disentangle(features)
        expected = self.to_categories(probabilities) @ self.dictionary * self.confounder_weight
        return features, self.predictor(torch.cat([features, expected], dim=-1))

    @property
    def dictionary(self) -> Tensor:
        """Z, with the categories that hold no region masked."""
        return self.confounders * (self.counts > 0)[:, None]

    def disentangle(self, features: Tensor) -> Tensor:
        return features + self.up(nn.functional.gelu(self.down(features)))

    def to_categories(self, probabilities: Tensor) -> Tensor:
        """Sum class probabilities (..., C) into category probabilities (..., N)."""
        return probabilities @ nn.functional.one_hot(self.class_categories, len(self.counts)).to(probabilities.dtype)

    @torch.no_grad()
    def add_regions(self, features: Tensor, categories: Tensor) -> None:
        """Update each category's mean with more regions. Any order and grouping gives the same means."""
        sums = (self.confounders * self.counts[:, None]).index_add(0, categories, features)
        self.counts.add_(torch.bincount(categories, minlength=len(self.counts)))
        self.confounders.copy_(sums / self.counts.clamp(min=1)[:, None])
