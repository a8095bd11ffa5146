"""What is known of a post, whether it was perceived in a file or supplied as text."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from itertools import pairwise
from typing import Literal

import numpy as np
import torch
from PIL import Image

from ..core.languages import ENGLISH
from ..core.text import UNSPACED, WORD_LONG, word_count

MAX_SENTENCE_WORDS, JOINT_WITHIN = 32, 7
CLAUSE_OPENERS = {
    "and",
    "but",
    "so",
    "because",
    "when",
    "while",
    "if",
    "which",
    "after",
    "i",
    "we",
    "he",
    "she",
    "they",
}
# A full stop after an initial or a common abbreviation does not end a sentence.
SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Za-z]\.)(?<!\b(?:Dr|Mr|Ms|St|Jr|vs|No)\.)(?<!\b(?:Mrs|Gov|Sen|Rep)\.)\s+"
    rf"|(?<=[\u0964\u061f\u06d4])\s+|(?<=[\u3002\uff01\uff1f])(?!')\s*|(?<=[!?])(?=[{UNSPACED}])"
)


@dataclass(frozen=True)
class Observation:
    """One sentence that is spoken, describes the footage, or is written on screen.

    Supplied text has no times, unless it is subtitles. `language` is that of the `text`, and `und` if it is only known
    not to be English. `english` is the recogniser's translation of other speech, if it could make one.
    """

    source: Literal["speech", "footage", "screen"]
    text: str
    start: float | None = None
    end: float | None = None
    language: str = ENGLISH
    is_supplied: bool = False
    english: str = ""

    @property
    def is_caption(self) -> bool:
        """Whether a captioner wrote it, and not the user."""
        return self.source == "footage" and self.start is not None

    @property
    def in_english(self) -> str:
        """It is empty if there is none."""
        return self.text if self.language == ENGLISH else self.english

    @property
    def origin(self) -> str:
        """`heard`, `screen` or `caption`, or else the supplied `subtitles`, `transcript` or `description`."""
        if self.source == "speech":
            return "transcript" if self.start is None else "subtitles" if self.is_supplied else "heard"
        return "screen" if self.source == "screen" else "caption" if self.is_caption else "description"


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
        return cls(time, to_jpeg(image), size)

    @property
    def image(self) -> Image.Image:
        return from_jpeg(self.jpeg)


@dataclass(frozen=True)
class Glimpse:
    """A scene with no caption, kept so that it can be given one if a claim turns out to be about it."""

    start: float
    end: float
    embedding: torch.Tensor
    jpeg: torch.Tensor


@dataclass(frozen=True)
class Damage:
    """A stretch of a file that was lost, in whole or in part.

    Its `part` is `picture` or `sound` that did not decode, `speech` that could not be made out, text on the `screen`
    that was not read, or `shots` that were not looked at. Speech that the recogniser is too small for has its
    `language`.
    """

    part: str
    start: float
    end: float
    is_cut_off: bool
    language: str = ""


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
    glimpses: list[Glimpse] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # on what was supplied

    @classmethod
    def from_text(cls, transcript: str = "", description: str = "") -> "Clip":
        return cls(
            speech=[Observation("speech", text, is_supplied=True) for text in split_sentences(transcript)],
            footage=[Observation("footage", text, is_supplied=True) for text in split_sentences(description)],
        )

    @property
    def observations(self) -> list[Observation]:
        return self.speech + self.footage + self.screen

    @property
    def objects(self) -> list[Region]:
        """The surest region of each class, surest first."""
        best: dict[int, Region] = {}
        for region in sorted(self.regions, key=lambda region: region.confidence, reverse=True):
            best.setdefault(int(region.probabilities.argmax()), region)
        return list(best.values())

    @property
    def spoken_languages(self) -> list[str]:
        """Each once, whether or not it could be heard."""
        codes = [*(seen.language for seen in self.speech), *(damage.language for damage in self.damage)]
        return list(dict.fromkeys(filter(None, codes)))

    @property
    def transcript(self) -> str:
        return " ".join(sentence.text for sentence in self.speech)

    @property
    def description(self) -> str:
        return " ".join(dict.fromkeys(caption.text for caption in self.footage))


def to_jpeg(image: Image.Image) -> torch.Tensor:
    image.save(buffer := BytesIO(), "JPEG", quality=90)
    return torch.frombuffer(bytearray(buffer.getbuffer()), dtype=torch.uint8)


def from_jpeg(jpeg: torch.Tensor) -> Image.Image:
    return Image.open(BytesIO(jpeg.numpy().tobytes()), formats=["JPEG"])


def split_sentences(text: str) -> list[str]:
    """Split text into sentences, and a run-on sentence into pieces short enough to quote, at a clause if it can."""
    pieces = []
    for sentence in SENTENCE_END.split(" ".join(text.split())):
        found, start = list(WORD_LONG.finditer(sentence)), 0
        words = [word[0] for word in found]
        while left := len(words) - start:
            even = start + math.ceil(left / math.ceil(left / MAX_SENTENCE_WORDS))
            near = range(even - JOINT_WITHIN, min(even + JOINT_WITHIN, start + MAX_SENTENCE_WORDS) + 1)
            end = even if even == len(words) else max(near, key=lambda at: (_joint(words, at), -abs(at - even)))
            pieces.append(sentence[found[start].start() : found[end - 1].end()])
            start = end
    return pieces


def _joint(words: list[str], place: int) -> int:
    """How surely a clause starts there."""
    return 2 * (words[place - 1][-1] in ",;:\u060c\u3001\uff0c") + (words[place].lower() in CLAUSE_OPENERS)


def timed_sentences(segments: list[tuple[float, float, str]]) -> Iterator[Observation]:
    """Regroup timed segments of speech as sentences, with each segment's time shared evenly among its words."""
    spans: list[tuple[float, float]] = []  # of each character that is no space
    for start, end, text in segments:
        edges = np.linspace(start, end, word_count(text) + 1).round(2).tolist()
        spans += [span for word, span in zip(WORD_LONG.findall(text), pairwise(edges), strict=True) for _ in word]
    position = 0
    for sentence in split_sentences(" ".join(text for _, _, text in segments)):
        first, position = position, position + len(sentence.replace(" ", ""))
        yield Observation("speech", sentence, spans[first][0], spans[position - 1][1])
