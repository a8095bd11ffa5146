"""Measures how a title, the speech and the footage relate. Every signal lies between 0 and 1."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..perception.embeddings import embed_for_images
from ..perception.observations import Clip, Observation
from .entailment import entail
from .similarity import Meanings
from .splices import Splice, find_splice

SENTENCES_READ = 6
CAPTIONS_READ = 3
PASSAGES_HEARD = 4
# What an edit of honest news cuts to, whatever its subject.
FILLERS = (
    "a news anchor in a television studio",
    "a person being interviewed, talking to the camera",
    "an official speaking at a press conference",
    "a title card with text or a logo",
    "a map or a chart",
)
# SigLIP's cosine for a text that has nothing to do with a picture, and for one that describes it.
UNLIKE, ALIKE = -0.02, 0.12


def ramp(value: float, low: float, high: float) -> float:
    return min(1.0, max(0.0, (value - low) / (high - low)))


@dataclass(frozen=True)
class Signals:
    """`values` by name, with the observations that they were measured on, closest to the title first."""

    values: dict[str, float]
    words: list[Observation]
    captions: list[Observation]
    readings: dict[Observation, tuple[float, float]]  # each caption's entailment and contradiction
    splice: Splice | None


def measure(title: str, clip: Clip, meanings: Meanings, entailer: str, image_encoder: str, device: str) -> Signals:
    words = _distinct(meanings.ranked(clip.speech + clip.screen))[:SENTENCES_READ]
    captions = _distinct(meanings.ranked(clip.footage))[:CAPTIONS_READ]
    said = ramp(max(map(meanings.to_title, words), default=0), 0.1, 0.55)
    captioned = ramp(max(map(meanings.to_title, captions), default=0), 0.1, 0.6)

    # Sentences are read together, since one alone often quotes or asks what the next denies.
    excerpt = " ".join(seen.text for seen in clip.speech + clip.screen if seen in words)
    said_for, said_against = entail(excerpt, title, entailer, device) if words else (0.0, 0.0)
    # Captions are read one by one and averaged, since they often disagree and a stray one must not decide.
    readings = {seen: entail(seen.text, title, entailer, device) for seen in captions}
    shown_for, shown_against = torch.tensor(list(readings.values()) or [(0.0, 0.0)]).mean(0).tolist()
    shown_against *= 1 - ramp(said - captioned, 0, 0.7)

    seen, speech_seen, splice = captioned, 0.0, None
    if clip.shots:
        passages = _passages(clip.speech)
        texts = embed_for_images([title, *passages], image_encoder, device)
        matches = _matches(torch.cat([shot.embeddings for shot in clip.shots]), texts)
        seen, speech_seen = float(matches[0]), max(matches[1:].tolist(), default=0.0)
        if len(clip.shots) > 1:
            fillers = embed_for_images(FILLERS, image_encoder, device)
            splice = find_splice(clip.shots, texts, fillers)

    spoken = ramp(max(map(meanings.to_title, clip.speech), default=0), 0.0, 0.4)
    gist = meanings.gist(clip.speech)
    narrated = ramp(max((float(gist @ meanings.of[seen]) for seen in clip.footage + clip.screen), default=0), 0.0, 0.4)
    values = {
        "said": said,
        "seen": seen,
        "captioned": captioned,
        "related": max(said, seen, captioned),
        "supported": max(said_for * ramp(said, 0, 0.5), shown_for * ramp(captioned, 0, 0.5)),
        # Entailment models call unrelated text a contradiction, so each part counts as far as it is on the subject.
        "said_against": said_against * ramp(said, 0, 0.5),
        "shown_against": shown_against,
        "shown_against_unseen": shown_against * (1 - seen),
        "neither_said_nor_seen": (1 - seen) * (1 - said**2),
        "has_footage": float(bool(clip.footage or clip.shots)),
        "speech_length": ramp(len(clip.transcript.split()), 0, 25),
        "speech_on_title": spoken,
        "speech_on_footage": max(narrated, speech_seen),
        "splice_apart": splice.apart if splice else 0.0,
        "splice_off_subject": splice.off_subject if splice else 0.0,
        "splice_resumes": splice.resumes if splice else 0.0,
    }
    return Signals(values, words, captions, readings, splice)


def _matches(frames: Tensor, texts: Tensor) -> Tensor:
    """How well each text is shown by the frame that shows it best."""
    return (((texts @ frames.T).amax(-1) - UNLIKE) / (ALIKE - UNLIKE)).clamp(0, 1)


def _passages(speech: list[Observation]) -> list[str]:
    """A few pairs of sentences, spread over the speech."""
    step = max(2, len(speech) // PASSAGES_HEARD)
    return [" ".join(seen.text for seen in speech[start : start + 2]) for start in range(0, len(speech), step)][
        :PASSAGES_HEARD
    ]


def _distinct(observations: list[Observation]) -> list[Observation]:
    first: dict[str, Observation] = {}
    for seen in observations:
        first.setdefault(seen.text.lower(), seen)
    return list(first.values())
