"""How close in meaning a title and a clip's sentences are."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..perception.embeddings import embed_sentences
from ..perception.observations import Clip, Observation


@dataclass(frozen=True)
class Meanings:
    """The sentence embeddings of one post."""

    title: Tensor
    of: dict[Observation, Tensor]

    @classmethod
    def embed(cls, title: str, clip: Clip, encoder: str, device: str = "cpu") -> "Meanings":
        embeddings = embed_sentences([title, *(seen.text for seen in clip.observations)], encoder, device)
        return cls(embeddings[0], dict(zip(clip.observations, embeddings[1:], strict=True)))

    def to_title(self, observation: Observation) -> float:
        return float(self.of[observation] @ self.title)

    def ranked(self, observations: list[Observation]) -> list[Observation]:
        return sorted(observations, key=self.to_title, reverse=True)

    def gist(self, observations: list[Observation]) -> Tensor:
        return normalize(sum((self.of[seen] for seen in observations), torch.zeros_like(self.title)), dim=-1)

    def between_parts(self, clip: Clip) -> tuple[float, ...]:
        footage, speech = self.gist(clip.footage), self.gist(clip.speech)
        return float(self.title @ footage), float(self.title @ speech), float(footage @ speech)
