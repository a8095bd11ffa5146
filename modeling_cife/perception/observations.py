"""What is known of a post, whether it was perceived in a file or supplied as text."""

import math
import re
from dataclasses import dataclass, field
from typing import Literal

import torch

MAX_SENTENCE_WORDS = 32
# A full stop after an initial or a common abbreviation does not end a sentence.
SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Za-z]\.)(?<!\b(?:Dr|Mr|Ms|St|Jr|vs|No)\.)(?<!\b(?:Mrs|Gov|Sen|Rep)\.)\s+"
)


@dataclass(frozen=True)
class Observation:
    """One sentence that is spoken, describes the footage, or is written on screen. Supplied text has no times."""

    source: Literal["speech", "footage", "screen"]
    text: str
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True)
class Region:
    """A detected object. `probabilities` is the detector's own distribution over its classes."""

    feature: torch.Tensor
    probabilities: torch.Tensor
    confidence: float
    box: tuple[float, ...]
    time: float = 0.0


@dataclass(frozen=True)
class Shot:
    """The footage between two cuts, with an image embedding for each of its sampled frames."""

    start: float
    end: float
    embeddings: torch.Tensor


@dataclass(frozen=True)
class FrameFeature:
    """A whole frame as a timm model sees it, pooled to unit length."""

    time: float
    feature: torch.Tensor


@dataclass(frozen=True)
class Clip:
    """Everything known of a video. It does not depend on the title."""

    speech: list[Observation] = field(default_factory=list)
    footage: list[Observation] = field(default_factory=list)
    screen: list[Observation] = field(default_factory=list)
    shots: list[Shot] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    frames: list[FrameFeature] = field(default_factory=list)

    @classmethod
    def from_text(cls, transcript: str = "", description: str = "") -> "Clip":
        return cls(
            speech=[Observation("speech", text) for text in split_sentences(transcript)],
            footage=[Observation("footage", text) for text in split_sentences(description)],
        )

    @property
    def observations(self) -> list[Observation]:
        return self.speech + self.footage + self.screen

    @property
    def transcript(self) -> str:
        return " ".join(sentence.text for sentence in self.speech)

    @property
    def description(self) -> str:
        return " ".join(dict.fromkeys(caption.text for caption in self.footage))


def split_sentences(text: str) -> list[str]:
    """Split text into sentences, and a run-on sentence into even pieces short enough to quote."""
    pieces = []
    for sentence in SENTENCE_END.split(text):
        if words := sentence.split():
            size = math.ceil(len(words) / math.ceil(len(words) / MAX_SENTENCE_WORDS))
            pieces += [" ".join(words[start : start + size]) for start in range(0, len(words), size)]
    return pieces
