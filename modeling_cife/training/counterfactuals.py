"""Fakes made from honest posts, each with an explanation that is true by construction.

Every title, voice-over and shot comes from the same pool of honest posts, and half of the examples are left honest, so
that only the relation between a post's parts gives its label away.
"""

import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, cycle
from pathlib import Path
from typing import Any, TypeVar

from torch import Tensor

from ..core.errors import InputError
from ..core.labels import Part, Point
from ..core.text import plain
from ..data.examples import Example, constructed
from ..data.titles import changed_spans
from ..data.twists import twists
from ..evidence.case import UNNAMED_SCENE, Case
from ..evidence.similarity import Meanings
from ..perception.embeddings import embed_sentences
from ..perception.observations import Clip, FrameFeature, Observation, Picture, Region
from ..runtime import pretrained

FAKES = ("twisted", "swapped", "dubbed", "twisted", "spliced")
BALANCED = tuple(kind for fake in FAKES for kind in ("honest", fake))
# What no title with marked words can teach a decoder.
WHOLE_POSTS = ("swapped", "dubbed", "spliced", "doubted", "doubted", "unjudged", "unsure")
SUSPICIONS = {
    Point.UNRELATED: Point.MAY_BE_UNRELATED,
    Point.SPLICED: Point.MAY_BE_SPLICED,
    Point.DUBBED: Point.MAY_BE_DUBBED,
}
UNREADABLE_TITLES = (
    "Шторм закрыл порт",
    "市长宣布新的地铁线路",
    "El puente cerrado tras la tormenta",
    "?!? 🔥🔥",
    "Brücke gesperrt",
)
UNRELATED_BELOW = 0.2
UNNAMED_SHARE = 0.15  # of spliced shots, which have no caption

Timed = TypeVar("Timed", Region, FrameFeature, Picture)


@dataclass(frozen=True)
class HonestPost:
    """A title that fits its clip. `twisted` is an optional false title, which the `against` part contradicts."""

    title: str
    clip: Clip
    twisted: str | None = None
    against: str | None = None


def packaged_posts(seed: int = 0) -> list[HonestPost]:
    """200 model-written posts in the captioner's and Whisper's style, with random times. Some carry a banner."""
    rng, posts = random.Random(seed), []
    for line in Path(__file__).with_name("honest_posts.jsonl").read_text(encoding="utf-8").splitlines():
        post = json.loads(line)
        pace = rng.choice([None, 2, 4, 4, 10, 20, 60, 200])  # None is supplied text
        footage = _timed("footage", post["captions"], pace, rng)
        banner = [post["title"].upper()] if pace and rng.random() < 0.15 else []
        clip = Clip(_timed("speech", post["speech"], pace, rng), footage, _timed("screen", banner, pace, rng))
        against = "screen" if banner else {"frame": "footage", "speech": "speech"}[post["twisted_against"]]
        posts.append(HonestPost(post["title"], clip, post["twisted"], against))
    return posts


def make_counterfactuals(
    posts: Sequence[HonestPost],
    count: int,
    kinds: Sequence[str] = BALANCED,
    encoder: str = pretrained.MINILM,
    seed: int = 0,
) -> list[Example]:
    """`count` examples, cycling through `kinds`. A kind that no post allows is skipped."""
    maker = _Maker(posts, encoder, random.Random(seed))
    examples: list[Example] = []
    while len(examples) < count:
        if not (made := [example for kind in kinds if (example := next(maker.make(kind), None))]):
            raise InputError(f"none of {', '.join(kinds)} can be made from these {len(posts)} posts")
        examples += made
    return examples[:count]


class _Maker:
    def __init__(self, posts: Sequence[HonestPost], encoder: str, rng: random.Random) -> None:
        self.posts, self.encoder, self.rng = posts, encoder, rng

    @cached_property
    def titles(self) -> Tensor:
        return embed_sentences([post.title for post in self.posts], self.encoder)

    def make(self, kind: str) -> Iterator[Example]:
        for index in self.rng.sample(range(len(self.posts)), len(self.posts)):
            post, is_unrelated = self.posts[index], self.titles @ self.titles[index] < UNRELATED_BELOW
            ranked = Meanings(post.title, post.clip, self.encoder).ranked(post.clip.observations)
            others = list(compress(self.posts, is_unrelated.tolist()))
            case = Case(post.title, post.clip, [seen for seen in ranked if seen.source == post.against] or ranked)
            if not ranked:
                continue
            if kind == "unjudged":
                yield self._unjudged(case)
            elif kind in ("honest", "unsure"):
                yield constructed(case, Point.FITS if kind == "honest" else Point.MISSING)
            elif kind == "twisted":
                yield from self._twisted(post, case)
            elif others:
                fault = self.rng.choice(WHOLE_POSTS[:3]) if kind == "doubted" else kind
                for mixed, point in self._mixed(fault, case, self.rng.choice(others)):
                    yield constructed(mixed, SUSPICIONS[point] if kind == "doubted" else point)

    def _unjudged(self, case: Case) -> Example:
        if (draw := self.rng.random()) < 0.25:
            return constructed(Case(case.title, Clip()), Point.NOTHING)
        if draw < 0.65:
            return constructed(case if draw < 0.5 else Case(case.title, Clip()), Point.UNHEARD)
        # Any title will do, so that the decoder follows the reason that it is given and not a few foreign words.
        title = self.rng.choice([case.title, case.title[::-1].title(), self.rng.choice(UNREADABLE_TITLES)])
        return constructed(Case(title, case.clip), Point.UNREADABLE)

    def _twisted(self, post: HonestPost, case: Case) -> Iterator[Example]:
        titles = [title for _, title in twists(post.title, case.evidence[0].text, self.rng)]
        if titles := titles + ([post.twisted] if post.twisted else []):
            spans = changed_spans(post.title, title := self.rng.choice(titles)) or ((0, len(title)),)
            wrong = plain(title[spans[0][0] : spans[-1][1]])
            yield constructed(replace(case, title=title), Point.CONTRADICTED, {Part.WRONG: wrong})

    def _mixed(self, kind: str, case: Case, other: HonestPost) -> Iterator[tuple[Case, Point]]:
        clip = case.clip
        if kind == "swapped":
            yield replace(case, title=other.title), Point.UNRELATED
        elif kind == "dubbed" and clip.footage and other.clip.speech:
            lead = max(other.clip.speech, key=lambda sentence: len(sentence.text))
            yield Case(case.title, replace(clip, speech=other.clip.speech), [lead]), Point.DUBBED
        elif kind == "spliced" and len(clip.footage) > 1 and other.clip.footage:
            footage, position = list(clip.footage), self.rng.randrange(len(clip.footage))
            donor = self.rng.choice(other.clip.footage)
            shot = footage[position] = replace(footage[position], text=donor.text)
            regions = _cut_in(clip.regions, shot, other.clip.regions, donor)
            frames = _cut_in(clip.frames, shot, other.clip.frames, donor)
            pictures = _cut_in(clip.pictures, shot, other.clip.pictures, donor)
            spliced = replace(clip, footage=footage, regions=regions, frames=frames, pictures=pictures)
            is_unnamed = shot.start is not None and self.rng.random() < UNNAMED_SHARE
            yield Case(case.title, spliced, [replace(shot, text=UNNAMED_SCENE) if is_unnamed else shot]), Point.SPLICED


def _cut_in(own: list[Timed], shot: Observation, foreign: list[Timed], donor: Observation) -> list[Timed]:
    """`own`, with up to half of it, from the start of the `shot`, replaced by what was seen in the `donor`'s shot."""

    def during(items: list[Timed], seen: Observation) -> list[int]:
        return [index for index, item in enumerate(items) if (seen.start or 0) <= item.time < (seen.end or 0)]

    spliced = list(own)
    for place, source in zip(during(own, shot)[: len(own) // 2], cycle(during(foreign, donor)), strict=False):
        spliced[place] = replace(foreign[source], time=own[place].time)
    return spliced


def _timed(source: str, texts: list[str], pace: float | None, rng: random.Random) -> list[Observation]:
    observations, start = [], rng.choice([0, rng.random()]) * (pace or 0)
    for text in texts:
        end = start + rng.uniform(0.5, 1.5) * (pace or 0)
        times: Any = (start, end) if pace else (None, None)
        observations.append(Observation(source, text, times[0], times[1], is_supplied=not pace))  # type: ignore[arg-type]
        start = end
    return observations
