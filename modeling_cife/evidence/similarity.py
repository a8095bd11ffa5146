"""How close in meaning a title and a clip's sentences are."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..perception.embeddings import embed_sentences
from ..perception.observations import Clip, Observation

_embedded = lru_cache(maxsize=64)(embed_sentences)  # each title that is tried on a clip needs its passages again


@dataclass(frozen=True)
class Meanings:
    """The sentence embeddings of one post, made when they are first needed."""

    text: str
    clip: Clip
    encoder: str
    device: str = "cpu"
    is_multilingual: bool = False

    def embed(self, text: str) -> Tensor:
        return _embedded((text,), self.encoder, self.device)[0]

    @cached_property
    def title(self) -> Tensor:
        return self.embed(self.text)

    @cached_property
    def of(self) -> dict[Observation, Tensor]:
        passages = self.clip.observations
        texts = tuple(seen.text if self.is_multilingual else seen.in_english for seen in passages)
        return dict(zip(passages, _embedded(texts, self.encoder, self.device), strict=True))

    def to_title(self, observation: Observation) -> float:
        return float(self.of[observation] @ self.title)

    def ranked(self, observations: list[Observation]) -> list[Observation]:
        return sorted(observations, key=self.to_title, reverse=True)

    def gist(self, observations: list[Observation]) -> Tensor:
        return normalize(sum((self.of[seen] for seen in observations), torch.zeros_like(self.title)), dim=-1)

    def most_typical(self, observations: list[Observation]) -> Observation:
        gist = self.gist(observations)
        return max(observations, key=lambda seen: float(self.of[seen] @ gist))

    def between_parts(self, clip: Clip) -> tuple[float, ...]:
        footage, speech = self.gist(clip.footage), self.gist(clip.speech)
        return float(self.title @ footage), float(self.title @ speech), float(footage @ speech)
