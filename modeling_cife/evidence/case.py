"""A post together with what was found in it: all that the model is given."""

import re
import unicodedata
from dataclasses import dataclass, field

from ..labels import FAULTS, Reason
from ..perception.observations import Clip, Observation, split_sentences

SOURCE_NAMES = {"speech": "speech", "footage": "footage", "screen": "text on screen"}
QUOTES = str.maketrans(dict.fromkeys('"“”‘’„«»', "'"))  # noqa: RUF001


@dataclass(frozen=True)
class Case:
    """
    Args:
        evidence: The observations that bear on the title, strongest first. The explanation quotes the first.
        suspicions: The probability of each of `FAULTS`.
        similarities: Title with footage, title with speech, footage with speech.
        familiar: Whether the post is of a kind that the labelled training rows had.
        abstain: Why the post cannot be judged, if it cannot.
    """

    title: str
    clip: Clip
    evidence: list[Observation] = field(default_factory=list)
    suspicions: tuple[float, ...] = (0.5,) * len(FAULTS)
    similarities: tuple[float, ...] = (0.0, 0.0, 0.0)
    familiar: bool = False
    abstain: Reason | None = None

    @property
    def claim(self) -> tuple[str, str]:
        """As much of the title as an explanation quotes, and the rest."""
        sentences = split_sentences(plain(self.title))
        length = 1
        while length < len(sentences) and len(" ".join(sentences[: length + 1]).split()) <= 24:
            length += 1
        return quotable(" ".join(sentences[:length])), " ".join(sentences[length:])


def plain(text: str) -> str:
    """Text as the model reads it. Double quotes become single, since explanations quote with double ones."""
    return one_line(unicodedata.normalize("NFKC", text).translate(QUOTES))


def one_line(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return " ".join(
        re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff\u200b\u202a-\u202e\u2066-\u2069]", " ", text).split()
    )


def quotable(text: str) -> str:
    return plain(text).rstrip(".,;: ")


def place(observation: Observation) -> str:
    """Where something was observed, as in "speech at 1:05"."""
    name = SOURCE_NAMES[observation.source]
    return name if observation.start is None else f"{name} at {clock(observation.start)}"


def clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02d}"


def span(start: float | None, end: float | None) -> str:
    return "supplied" if start is None or end is None else f"{clock(start)}-{clock(end + 0.99)}"
