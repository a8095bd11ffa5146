"""Runs every sense over one file."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import torch

from ..runtime import pretrained
from .captions import caption
from .embeddings import IMAGES_AT_ONCE, embed_images
from .frames import Frame
from .media import Media, check_media, read_media
from .objects import load_detector
from .observations import Clip, Damage, FrameFeature, Glimpse, Observation, Picture, Region, Shot, to_jpeg
from .painting import shrunk
from .screen import first_readings, language_of_script, read_screens
from .speech import transcribe
from .store import open_store

MIN_KEY_FRAMES, MAX_CAPTIONED = 3, 4
SAME_SCENE = 0.8
SAME_PICTURE = 0.04
MIN_CONTRAST = 0.015
GLIMPSE_SIDE = 512
MAX_MOMENT_SECONDS = 10
# Each field of a Clip, with the settings that it depends on.
SENSES: dict[str, tuple[str, ...]] = {
    "damage": (),
    "speech": ("recogniser",),
    "shots": ("max_frames", "image_encoder"),
    "footage": ("max_frames", "image_encoder", "max_key_frames", "captioner"),
    "screen": ("max_frames", "image_encoder", "max_key_frames"),
    "regions": ("max_frames", "detector"),
    "frames": ("max_frames", "frame_encoder"),
    "pictures": ("max_frames", "image_encoder", "max_pictures"),
}
BY_PRODUCTS = {Damage: "damage", Glimpse: "glimpses"}


@dataclass(frozen=True)
class Perceiver:
    """The models and budgets of perception. It holds names only: each model loads when it is first needed.

    Args:
        recogniser: The Whisper that finds the language, and writes English.
        other_recogniser: The one that writes and translates any other language.
        language: That of all speech, if it is not to be found.
        frame_encoder: A timm model, for the base models that read whole frames.
        max_pictures: How many frames to keep as they are, for a vision-language model.
        detect_everywhere: Whether the detector sees every distinct frame, or only the key frames.
        cache: A folder in which to keep what is perceived, and from which to take it.
    """

    detector: str = pretrained.DETR
    recogniser: str = pretrained.WHISPER
    captioner: str = pretrained.SMOLVLM
    image_encoder: str = pretrained.SIGLIP
    frame_encoder: str = ""
    max_frames: int = 55
    max_key_frames: int = 8
    device: str = "cpu"
    cache: str | None = None
    max_pictures: int = 0
    detect_everywhere: bool = False
    other_recogniser: str = pretrained.WHISPER_SMALL
    language: str = ""

    def __call__(
        self, path: str | os.PathLike[str], skip: Collection[str] = (), progress: Callable[[str], object] | None = None
    ) -> Clip:
        """`skip` names the fields of the clip to leave empty. `progress` is told each one as it is begun."""
        check_media(path)
        viewing, store = _Viewing(self, path), open_store(self.cache, path, self.device)
        found: dict[str, list[Any]] = defaultdict(list)
        unused = {"frames": not self.frame_encoder, "pictures": not self.max_pictures}
        for sense in SENSES:
            if sense not in skip and not unused.get(sense):
                if progress:
                    progress(sense)
                perceive, settings = getattr(viewing, sense), self._settings(sense)
                # The regions of every frame, where they are stored, serve for the key frames too.
                if store and sense == "regions" and not self.detect_everywhere and not store.has(sense, settings):
                    settings |= self._settings("screen")  # those that choose the key frames
                for item in store.fetch(sense, settings, perceive) if store else perceive():
                    found[BY_PRODUCTS.get(type(item), sense)].append(item)
        if store:
            store.close()
        return Clip(**found)

    def _settings(self, sense: str) -> dict[str, Any]:
        """The languages' settings count only where they were changed, so features prepared without them are found."""
        changed = [name for name in ("other_recogniser", "language") if getattr(self, name) != getattr(Perceiver, name)]
        return {name: getattr(self, name) for name in (*SENSES[sense], *changed * (sense == "speech"))}


@dataclass
class _Viewing:
    """One method for each sense. What they share is worked out once, and only if one of them runs."""

    using: Perceiver
    path: str | os.PathLike[str]

    def damage(self) -> list[Damage]:
        return self._media.damage

    def speech(self) -> list[Observation | Damage]:
        using = self.using
        return transcribe(self._media.audio, using.recogniser, using.device, using.other_recogniser, using.language)

    def shots(self) -> list[Shot]:
        groups = groupby(range(len(self._distinct)), lambda index: self._span(self._distinct[index]))
        return [Shot(*span, self._embeddings[list(group)]) for span, group in groups]

    def footage(self) -> list[Observation | Glimpse]:
        """The judge reads only a few captions, so any further scene is captioned once a claim is about it."""
        places = self._key_places(min(MAX_CAPTIONED, self.using.max_key_frames))
        keys = [self._distinct[place] for place in places]
        texts = caption([key.scene for key in keys], self.using.captioner, self.using.device) if keys else []
        found: list[Observation | Glimpse] = [
            Observation("footage", text, *self._moment(key)) for key, text in zip(keys, texts, strict=True) if text
        ]
        for place in sorted(self._ranked[len(places) :]):
            small = (scene := (frame := self._distinct[place]).scene).resize(shrunk(scene.size, GLIMPSE_SIDE))
            found.append(Glimpse(*self._moment(frame), self._embeddings[place], to_jpeg(small)))
        return found

    def screen(self) -> list[Observation | Damage]:
        """A key frame that closely follows another reading has nothing new."""
        frames = self._media.readings
        frames = frames + [key for key in self._keys if not any(0 <= key.time - read.time < 1 for read in frames)]
        read, unread = [], []
        frames.sort(key=lambda frame: frame.time)
        for frame, (texts, has_unread) in zip(frames, read_screens(frame.image for frame in frames), strict=True):
            read += [Observation("screen", text, *self._moment(frame), language_of_script(text)) for text in texts]
            unread += [frame.time] * has_unread
        return [*first_readings(read), *([Damage("screen", unread[0], unread[-1], False)] if unread else [])]

    def regions(self) -> list[Region]:
        found = []
        for frame in self._distinct if self.using.detect_everywhere else self._keys:
            scale = np.tile(np.divide(frame.size, (image := frame.image).size), 2)
            for region in load_detector(self.using.detector, self.using.device)(image):
                box = tuple(np.multiply(region.box, scale).round(1).tolist())
                found.append(replace(region, box=box, time=round(frame.time, 2)))
        return found

    def frames(self) -> list[FrameFeature]:
        if not (frames := self._media.frames):
            return []
        features = embed_images([frame.image for frame in frames], self.using.frame_encoder, self.using.device)
        return [FrameFeature(round(frame.time, 2), feature) for frame, feature in zip(frames, features, strict=True)]

    def pictures(self) -> list[Picture]:
        frames = [self._distinct[place] for place in self._key_places(self.using.max_pictures)]
        return [Picture.of(round(frame.time, 2), frame.image, frame.size) for frame in frames]

    def _span(self, frame: Frame) -> tuple[float, float]:
        return round(self._media.cuts[frame.shot], 2), round(self._media.cuts[frame.shot + 1], 2)

    def _moment(self, frame: Frame) -> tuple[float, float]:
        """The frame's shot, unless that is too long to point at."""
        start, end = self._span(frame)
        if end - start <= MAX_MOMENT_SECONDS:
            return start, end
        return round(frame.time, 2), min(end, round(frame.time + MAX_MOMENT_SECONDS / 2, 2))

    @cached_property
    def _media(self) -> Media:
        return read_media(self.path, self.using.max_frames)

    @cached_property
    def _distinct(self) -> list[Frame]:
        return distinct_frames(sorted(self._media.frames + self._media.spare, key=lambda frame: frame.time))

    @cached_property
    def _embeddings(self) -> torch.Tensor:
        frames, encoder, device = self._distinct, self.using.image_encoder, self.using.device
        batches = (frames[first : first + IMAGES_AT_ONCE] for first in range(0, len(frames), IMAGES_AT_ONCE))
        return torch.cat([embed_images([frame.scene for frame in batch], encoder, device) for batch in batches])

    @cached_property
    def _ranked(self) -> list[int]:
        return key_frames(self._embeddings) if self._distinct else []

    def _key_places(self, limit: int) -> list[int]:
        return sorted(self._ranked[: max(1, limit)])

    @property
    def _keys(self) -> list[Frame]:
        return [self._distinct[place] for place in self._key_places(self.using.max_key_frames)]


def distinct_frames(frames: list[Frame]) -> list[Frame]:
    """The frames worth a model's time: not blank, and visibly new. A still clip keeps a few all the same."""
    frames = [frame for frame in frames if frame.thumbnail.std(axis=(0, 1)).max() > MIN_CONTRAST]
    kept = frames[:1]
    for frame in frames[1:]:
        waited = frame.time - kept[-1].time
        changed = np.abs(frame.thumbnail - kept[-1].thumbnail).mean() > SAME_PICTURE
        overdue = waited >= (frames[-1].time - frames[0].time) / (MIN_KEY_FRAMES + 0.5)
        if frame.shot != kept[-1].shot or overdue or (changed and waited >= 1):
            kept.append(frame)
    return kept


def key_frames(embeddings: torch.Tensor) -> list[int]:
    """The most typical frame, then each time the one least like those chosen, until every scene is covered."""
    keys, covered = [int((embeddings @ embeddings.mean(0)).argmax())], torch.full((len(embeddings),), -torch.inf)
    while len(keys) < len(embeddings):
        covered = covered.maximum(embeddings @ embeddings[keys[-1]])
        covered[keys[-1]] = torch.inf
        if len(keys) >= MIN_KEY_FRAMES and covered.min() > SAME_SCENE:
            break
        keys.append(int(covered.argmin()))
    return keys
