"""Measures how a title, the speech and the footage relate. Every signal lies between 0 and 1."""

from dataclasses import dataclass
from functools import cache
from statistics import fmean

import torch
from scipy.special import expit, logit
from torch import Tensor

from ..perception.embeddings import embed_for_images
from ..perception.observations import Clip, Observation
from .entailment import entail
from .similarity import Meanings
from .splices import Splice, find_splice, is_filler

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
# The cosine of a text that describes a picture exactly, and of two sentences that say the same.
SEEN, SAID = 0.16, 0.6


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


def measure(
    title: str, clip: Clip, meanings: Meanings, entailer: str, second_entailer: str, image_encoder: str, device: str
) -> Signals:
    words = _distinct(meanings.ranked(clip.speech + clip.screen))[:SENTENCES_READ]
    captions = _distinct(meanings.ranked(clip.footage))[:CAPTIONS_READ]
    said, captioned, spoken = (
        ramp(max(map(meanings.to_title, part), default=0), 0, SAID) for part in (words, captions, clip.speech)
    )

    @cache
    def read(*observations: Observation) -> tuple[float, float]:
        if not observations:
            return 0, 0
        passage = " ".join(seen.text for seen in observations)
        entailed, contradicted = entail(passage, title, entailer, device)
        # Garbled speech often looks like a contradiction to one model, but seldom to two.
        if any(seen.source != "footage" for seen in observations):
            second = entail(passage, title, second_entailer, device)[1]
            contradicted = float(expit(logit([contradicted, second]).mean()))
        return entailed, contradicted

    # Sentences are read together, since one alone often quotes or asks what the next denies.
    excerpt = [seen for seen in clip.speech + clip.screen if seen in words]
    said_for, said_against = read(*excerpt)
    # Captions are read one by one too, and averaged, since they often disagree and a stray one must not decide.
    readings = {seen: read(seen) for seen in captions}
    shown_for = fmean([entailed for entailed, _ in readings.values()] or [0])
    shown_against = fmean([_certainty(contradicted) for _, contradicted in readings.values()] or [0])
    # A title often joins the two, as in "player says": who is seen, and what is said.
    all_for, all_against = read(*captions, *excerpt)
    # With no speech, captions that conflict with each other would count against any title, so both readings must agree.
    all_against = _certainty(all_against) if excerpt else min(_certainty(all_against), shown_against)

    seen, speech_seen, filler, splice = 0.8 * captioned, 0.0, 0.0, None
    if clip.shots:
        frames, fillers = torch.cat([shot.embeddings for shot in clip.shots]), _fillers(image_encoder, device)
        texts = embed_for_images([title, *_passages(clip.speech)], image_encoder, device)
        seen, *passages_seen = (ramp(cosine, 0, SEEN) for cosine in (texts @ frames.T).amax(-1).tolist())
        speech_seen, filler = max(passages_seen, default=0), float(is_filler(frames, fillers))
        splice = find_splice(clip.shots, texts, fillers)

    gist = meanings.gist(clip.speech)
    narrated = max((float(gist @ meanings.of[seen]) for seen in clip.footage + clip.screen), default=0)
    has_footage = float(bool(clip.footage or clip.shots))
    values = {
        "said": said,
        "seen": seen,
        "captioned": captioned,
        "related": max(said, seen, captioned),
        "supported": max(said_for * _on_subject(said), shown_for * _on_subject(captioned)),
        "all_for": all_for,
        "said_against": _certainty(said_against) * _on_subject(said),
        # Where the speech carries the claim, the picture is usually just the speaker.
        "shown_against": shown_against * (1 - ramp(said - captioned, 0, 0.55)),
        "all_against": all_against * _on_subject(max(said, captioned)),
        "neither_said_nor_seen": has_footage * (1 - seen) * (1 - ramp(said, 0.15, 0.9) ** 2),
        "has_footage": has_footage,
        "has_frames": float(bool(clip.shots)),
        "is_filler": filler,
        "speech_length": ramp(len(clip.transcript.split()), 0, 25),
        "speech_on_title": ramp(spoken, 0, 0.7),
        "speech_on_footage": max(ramp(narrated, 0, 0.4), speech_seen),
        "splice_apart": splice.apart if splice else 0.0,
        "splice_off_subject": splice.off_subject if splice else 0.0,
        "splice_resumes": splice.resumes if splice else 0.0,
    }
    return Signals(values, words, captions, readings, splice)


def _certainty(contradiction: float) -> float:
    """On a scale of log-odds, because the entailment model gives 0.9 to loose wording and 0.999 to a real conflict."""
    return ramp(float(logit(contradiction)), -2, 7)


def _on_subject(similarity: float) -> float:
    """Entailment models call unrelated text a contradiction, so a reading counts as far as it is on the subject."""
    return ramp(similarity, 0.15, 0.55)


@cache
def _fillers(image_encoder: str, device: str) -> Tensor:
    return embed_for_images(FILLERS, image_encoder, device)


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
