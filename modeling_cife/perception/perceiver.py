"""Runs every sense over one file."""

import os
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import torch

from .. import pretrained
from .captions import caption
from .embeddings import embed_images
from .media import Frame, Media, read_media, thumbnail
from .objects import load_detector
from .observations import Clip, Observation, Region, Shot, split_sentences
from .screen import read_screen
from .speech import transcribe

MIN_KEY_FRAMES = 3
SAME_SCENE = 0.8
SAME_PICTURE = 0.04
MIN_CONTRAST = 0.015


@dataclass(frozen=True)
class Perceiver:
    """The models and budgets of perception. It holds names only: each model loads when it is first needed."""

    detector: str = pretrained.DETR
    recogniser: str = pretrained.WHISPER
    captioner: str = pretrained.SMOLVLM
    image_encoder: str = pretrained.SIGLIP
    max_frames: int = 55
    max_key_frames: int = 8
    device: str = "cpu"

    def __call__(self, path: str | os.PathLike[str], listen: bool = True, describe: bool = True) -> Clip:
        media = read_media(path, self.max_frames)
        speech = transcribe(media.audio, self.recogniser, self.device, media.audio_start) if listen else []
        return replace(self.watch(media, describe), speech=speech)

    def watch(self, media: Media, describe: bool = True) -> Clip:
        frames = distinct_frames(media.frames)
        if not frames:
            return Clip()
        embeddings = embed_images([frame.image for frame in frames], self.image_encoder, self.device)
        spans = [(round(media.cuts[f.shot], 2), round(media.cuts[f.shot + 1], 2)) for f in frames]
        shots = [Shot(*span, embeddings[list(group)]) for span, group in groupby(range(len(frames)), spans.__getitem__)]
        keys = key_frames(embeddings, self.max_key_frames)
        captions = caption([frames[key].image for key in keys], self.captioner, self.device) if describe else []
        screen: dict[str, Observation] = {}
        for key in keys:
            for text in split_sentences(read_screen(frames[key].image)):
                screen.setdefault(text, Observation("screen", text, *spans[key]))
        return Clip(
            footage=[
                Observation("footage", text, *spans[key]) for key, text in zip(keys, captions, strict=False) if text
            ],
            screen=list(screen.values()),
            shots=shots,
            regions=[region for frame in frames for region in self._detect(frame)],
        )

    def _detect(self, frame: Frame) -> list[Region]:
        scale = np.tile(np.divide(frame.size, frame.image.size), 2)
        return [
            replace(region, box=tuple(np.multiply(region.box, scale).round(1).tolist()), time=round(frame.time, 2))
            for region in load_detector(self.detector, self.device)(frame.image)
        ]


def distinct_frames(frames: list[Frame]) -> list[Frame]:
    """The frames worth a model's time: not blank, and visibly new. A still clip keeps a few all the same."""
    frames = [frame for frame in frames if thumbnail(frame.image).std(axis=(0, 1)).max() > MIN_CONTRAST]
    kept = frames[:1]
    for frame in frames[1:]:
        waited = frame.time - kept[-1].time
        changed = np.abs(thumbnail(frame.image) - thumbnail(kept[-1].image)).mean() > SAME_PICTURE
        overdue = waited >= (frames[-1].time - frames[0].time) / (MIN_KEY_FRAMES + 0.5)
        if frame.shot != kept[-1].shot or overdue or (changed and waited >= 1):
            kept.append(frame)
    return kept


def key_frames(embeddings: torch.Tensor, limit: int) -> list[int]:
    """The most typical frame, then each time the one least like those chosen, until every scene is covered."""
    similarity = embeddings @ embeddings.T
    keys = [int(similarity.mean(1).argmax())]
    while len(keys) < min(limit, len(embeddings)):
        covered = similarity[keys].amax(0)
        covered[keys] = torch.inf
        if len(keys) >= MIN_KEY_FRAMES and covered.min() > SAME_SCENE:
            break
        keys.append(int(covered.argmin()))
    return sorted(keys)
