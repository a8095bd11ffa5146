"""Measures what no single sentence shows: whether the title, the speech and the footage are on one subject."""

import math

import torch

from ..core.labels import SIGNALS
from ..core.text import WORD_LONG
from ..perception.embeddings import embed_for_images
from ..perception.observations import Clip, Observation
from .similarity import Meanings
from .splices import Splice, find_splice

PASSAGES_HEARD = 4
WORDS_OF_A_SUBJECT = 25
# What an edit of honest news cuts to, whatever its subject.
FILLERS = (
    "a news anchor in a television studio",
    "a person being interviewed, talking to the camera",
    "an official speaking at a press conference",
    "a title card with text or a logo",
    "a map or a chart",
)


def measure(
    clip: Clip, unheard: bool, meanings: Meanings, image_encoder: str, device: str
) -> tuple[tuple[float, ...], Splice | None]:
    """The values of `SIGNALS`, which the model weighs, and the likeliest splice. What cannot be measured is 0."""
    spoken, written, captioned = (
        max(map(meanings.to_title, part), default=0) for part in (clip.speech, clip.screen, clip.footage)
    )
    gist = meanings.gist(clip.speech)
    values = {
        "related": max(spoken, written, captioned),
        "has_footage": bool(clip.footage or clip.shots),
        "has_frames": bool(clip.shots),
        "has_speech": bool(clip.speech),
        "unheard": unheard,
        "speech_length": _length(clip.speech),
        "text_length": 0 if clip.shots else _length(clip.observations),
        "speech_on_title": spoken,
        "speech_on_footage": max((float(gist @ meanings.of[seen]) for seen in clip.footage + clip.screen), default=0),
    }
    splice = None
    if clip.shots:
        frames = torch.cat([shot.embeddings for shot in clip.shots])
        texts = embed_for_images([_subject(clip, meanings), *_passages(clip.speech)], image_encoder, device)
        seen, *speech_seen = (texts @ frames.T).amax(-1).tolist()
        if not meanings.is_multilingual:
            values |= {"seen": seen, "speech_seen": max(speech_seen, default=0)}
        if clip.shots[1:] and (
            splice := find_splice(clip.shots, texts, embed_for_images(FILLERS, image_encoder, device))
        ):
            values |= {"has_splice": 1} | {f"splice_{name}": value for name, value in vars(splice).items()}
    return tuple(float(values.get(name, 0)) for name in SIGNALS), splice


def _subject(clip: Clip, meanings: Meanings) -> str:
    """The image encoder reads English alone. For another language, the passage closest to the title stands in."""
    if not meanings.is_multilingual:
        return meanings.text
    return next((seen.in_english for seen in meanings.ranked(clip.observations) if seen.in_english), meanings.text)


def _length(passages: list[Observation]) -> float:
    """Far below 0 for a few words, which could go with any subject, and near it once there are enough to tell."""
    words = len({word for seen in passages for word in WORD_LONG.findall(seen.text.lower())})
    return math.log1p(-math.exp(-words / WORDS_OF_A_SUBJECT)) if words else 0.0


def _passages(speech: list[Observation]) -> list[str]:
    """A few pairs of sentences, spread over the speech."""
    texts = [seen.in_english for seen in speech if seen.in_english]
    step = max(2, len(texts) // PASSAGES_HEARD)
    return [" ".join(texts[start : start + 2]) for start in range(0, len(texts), step)][:PASSAGES_HEARD]
