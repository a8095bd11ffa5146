"""What is known of a post, whether it was perceived in a file or supplied as text."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import Literal

import numpy as np
import torch
from PIL import Image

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
class Picture:
    """A frame as the bytes of a JPEG, so that a whole training set's fit in memory."""

    time: float
    jpeg: torch.Tensor
    size: tuple[int, int]  # of the frame before it was shrunk

    @classmethod
    def of(cls, time: float, image: Image.Image, size: tuple[int, int]) -> "Picture":
        image.save(buffer := BytesIO(), "JPEG", quality=90)
        return cls(time, torch.frombuffer(bytearray(buffer.getbuffer()), dtype=torch.uint8), size)

    @property
    def image(self) -> Image.Image:
        return Image.open(BytesIO(self.jpeg.numpy().tobytes()), formats=["JPEG"])


@dataclass(frozen=True)
class Damage:
    """A stretch of a file's `picture` or `sound` that could not be read, in whole or in part."""

    part: str
    start: float
    end: float
    is_cut_off: bool


@dataclass(frozen=True)
class Clip:
    """Everything known of a video. It does not depend on the title."""

    speech: list[Observation] = field(default_factory=list)
    footage: list[Observation] = field(default_factory=list)
    screen: list[Observation] = field(default_factory=list)
    shots: list[Shot] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    frames: list[FrameFeature] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    damage: list[Damage] = field(default_factory=list)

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


def timed_sentences(segments: list[tuple[float, float, str]]) -> Iterator[Observation]:
    """Regroup timed segments of speech as sentences, with each segment's time shared evenly among its words."""
    words: list[tuple[str, float, float]] = []
    for start, end, text in segments:
        parts = text.split()
        edges = np.linspace(start, end, len(parts) + 1).round(2).tolist()
        words += zip(parts, edges, edges[1:], strict=False)
    position = 0
    for sentence in split_sentences(" ".join(word for word, _, _ in words)):
        first, position = position, position + len(sentence.split())
        yield Observation("speech", sentence, words[first][1], words[position - 1][2])
