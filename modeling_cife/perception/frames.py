"""Keeps a bounded choice of a stream's frames, one of every shot, and those in which new text stands."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import av
import numpy as np
from PIL import Image

from .changes import STILL_PICTURES, CutFinder, TextFinder, thumbnail
from .observations import Damage, from_jpeg, to_jpeg
from .painting import Painter, less_bars, resized, shrunk, turn_of, upright

FRAME_SIDE, HELD_SIDE, WATCHED_SIDE = 960, 1280, 480
SECONDS_BETWEEN_FRAMES = 0.25
SECONDS_BETWEEN_READINGS = 20  # a ticker never holds still
MAX_PACKED_FRAMES = 3000


@dataclass(frozen=True)
class Frame:
    """`size` is its upright width and height before shrinking. Few frames reach a model, so `image` is lazy."""

    time: float
    size: tuple[int, int]
    shot: int
    thumbnail: np.ndarray = field(compare=False)
    paint: Callable[[], Image.Image] = field(compare=False)

    @property
    def image(self) -> Image.Image:
        """Upright, in true proportions, and at most `FRAME_SIDE` pixels long. Made anew each time, to save memory."""
        return self.paint()

    @property
    def scene(self) -> Image.Image:
        return less_bars(self.image)

    def packed(self) -> "Frame":
        return replace(self, paint=partial(from_jpeg, to_jpeg(self.image)))


class FrameSampler:
    """It takes a stream of unknown length.

    Attributes:
        frames: At most `max_frames`, spread over the time and the shots.
        spare: One of each shot that `frames` has no room for.
        readings: Those whose text should be read.
        skipped: From when there were too many `shots` or changes of the `screen` to keep.
    """

    def __init__(self, max_frames: int) -> None:
        self.max_frames = max_frames
        self.frames: list[Frame] = []
        self.spare: list[Frame] = []
        self.readings: list[Frame] = []
        self.cuts: list[float] = []
        self.skipped: dict[str, Damage] = {}
        self._recent: deque[Frame] = deque(maxlen=STILL_PICTURES)
        self._watcher, self._painter, self._cut_finder, self._text_finder = (
            Painter(),
            Painter(),
            CutFinder(),
            TextFinder(),
        )

    def offer(self, time: float, frame: av.VideoFrame, aspect: float = 1.0) -> None:
        """`aspect` is that of its pixels."""
        if self._recent and time - self._recent[-1].time < SECONDS_BETWEEN_FRAMES:
            return
        turn, size, painter = turn_of(frame), (max(1, round(frame.width * aspect)), frame.height), self._painter
        held = resized(frame, shrunk((frame.width, frame.height), HELD_SIDE))
        small = upright(self._watcher(held, shrunk(size, WATCHED_SIDE)), turn)
        if self._cut_finder.is_cut(small):
            self.cuts.append(time)
        kept = Frame(
            time,
            size[::-1] if turn[0] else size,
            len(self.cuts) - 1,
            thumbnail(less_bars(small)),
            lambda: upright(painter(held, shrunk(size, FRAME_SIDE)), turn),
        )
        self._recent.append(kept)
        last_read = self.readings[-1].time if self.readings else 0
        if self._text_finder.has_new_text(small) or self._recent[0].time - last_read >= SECONDS_BETWEEN_READINGS:
            self._pack(self._recent[0], self.readings, "screen")
        self.frames.append(kept)
        if len(self.frames) > self.max_frames:
            dropped = self.frames.pop(min(range(1, len(self.frames) - 1), key=self._worth, default=-1))
            if all(other.shot != dropped.shot for other in (*self.frames, *self.spare[-1:])):
                self._pack(dropped, self.spare, "shots")

    def _pack(self, frame: Frame, into: list[Frame], part: str) -> None:
        if len(into) < MAX_PACKED_FRAMES:
            into.append(frame.packed())
        else:
            known = self.skipped.get(part, Damage(part, frame.time, frame.time, False))
            self.skipped[part] = Damage(part, min(known.start, frame.time), max(known.end, frame.time), False)

    def _worth(self, index: int) -> float:
        """The gap that dropping a frame would leave. The only frame of a shot counts for more."""
        before, frame, after = self.frames[index - 1 : index + 2]
        return (after.time - before.time) * (1 if frame.shot in (before.shot, after.shot) else 3)
