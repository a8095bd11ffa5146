"""Dubs and splices, made from what was perceived in honest videos. They teach the verdict what those look like."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..perception.observations import Clip, Observation, Shot
from .titles import Titled

MIN_DONOR_WORDS = 12
MAX_STRAY_WORDS = 6
SCRAPS = "scraps"
PLACES = (0.3, 0.5, 0.7, 1.0)


def tamper(posts: Sequence[Titled], seed: int = 0) -> Iterator[Titled]:
    """Each post that has frames, once under another's speech and once with another's shot cut in."""
    rng, filmed = random.Random(seed), [post for post in posts if post.clip.shots]
    for post in filmed:
        others, seconds = [other.clip for other in filmed if other.clip is not post.clip], post.clip.shots[-1].end
        if voices := [other for other in others if len(other.transcript.split()) >= MIN_DONOR_WORDS]:
            speech = [seen for seen in rng.choice(voices).speech if (seen.start or 0) < seconds]
            yield Titled(post.title, replace(post.clip, speech=speech), "dubbed", source=post.source)
        if others:
            start = rng.choice(PLACES) * seconds * 2 / 3
            spliced = _cut_in(post.clip, rng.choice(others), start, start + seconds / 3)
            yield Titled(post.title, spliced, "spliced", source=post.source)


def scraps(posts: Sequence[Titled], seed: int = 0) -> Iterator[Titled]:
    """Each post with a few stray words for its speech. That is what honest videos often have, so it stays honest."""
    rng, sentences = random.Random(seed), [seen.text.split() for post in posts for seen in post.clip.speech]
    for post in posts if sentences else ():
        words = " ".join(rng.choice(sentences)[-rng.randint(2, MAX_STRAY_WORDS) :])
        stray = [Observation("speech", words)]
        yield Titled(post.title, replace(post.clip, speech=stray) if post.clip.shots else Clip(stray), source=SCRAPS)


def _cut_in(clip: Clip, donor: Clip, start: float, end: float) -> Clip:
    """A shot that the splice parts keeps a frame on each side."""
    before, after, foreign = [], [], max(donor.shots, key=lambda shot: shot.end - shot.start)
    for shot in clip.shots:
        pace = len(shot.embeddings) / max(shot.end - shot.start, 0.01)
        if shot.start < start:
            before.append(
                Shot(shot.start, min(shot.end, start), shot.embeddings[: 1 + int((start - shot.start) * pace)])
            )
        if shot.end > end + 0.01:
            after.append(Shot(max(shot.start, end), shot.end, shot.embeddings[-1 - int((shot.end - end) * pace) :]))
    shown = [seen for seen in donor.footage if foreign.start <= (seen.start or 0) < foreign.end][:1]
    footage = clip.footage + [Observation("footage", seen.text, start, end) for seen in shown]
    return replace(clip, shots=[*before, Shot(start, end, foreign.embeddings[:2]), *after], footage=footage)
