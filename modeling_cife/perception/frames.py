"""Finds the cuts in a stream of frames, and keeps a bounded choice of them, upright."""

from dataclasses import dataclass

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageOps

FRAME_SIDE = 960
HELD_SIDE = 1280
THUMBNAIL_SIDE = 16
SECONDS_BETWEEN_FRAMES = 0.25
CUT_DISTANCE = 0.1


@dataclass(frozen=True)
class Frame:
    """`size` is its upright width and height before shrinking. Few frames reach a model, so `image` is lazy."""

    time: float
    size: tuple[int, int]
    shot: int
    thumbnail: np.ndarray
    stored: av.VideoFrame
    turn: tuple[bool, bool, bool]  # whether to transpose, mirror and flip it

    @property
    def image(self) -> Image.Image:
        """Upright, in true proportions, and at most `FRAME_SIDE` pixels long. Made anew each time, to save memory."""
        transposed, mirrored, flipped = self.turn
        width, height = _shrunk(self.size[::-1] if transposed else self.size, FRAME_SIDE)
        image = self.stored.to_image(width=width, height=height)
        image = image.transpose(Image.Transpose.TRANSPOSE) if transposed else image
        image = ImageOps.mirror(image) if mirrored else image
        return ImageOps.flip(image) if flipped else image


class FrameSampler:
    """Keeps at most `max_frames`, spread over the time and the shots of a stream of unknown length."""

    def __init__(self, max_frames: int) -> None:
        self.max_frames = max_frames
        self.frames: list[Frame] = []
        self.cuts: list[float] = []
        self._last: Frame | None = None
        self._motion = 0.0
        self._scaler = VideoReformatter()

    def offer(self, time: float, frame: av.VideoFrame, aspect: float = 1.0) -> None:
        """`aspect` is that of its pixels."""
        if self._last and time - self._last.time < SECONDS_BETWEEN_FRAMES:
            return
        small = self._scaler.reformat(frame, THUMBNAIL_SIDE, THUMBNAIL_SIDE, "gbrp", interpolation="AREA")
        thumbnail = small.to_ndarray().astype(np.float32) / 255
        change = float(np.abs(thumbnail - self._last.thumbnail).mean()) if self._last else 1.0
        # A fast pan changes every frame, so a cut must also stand out from the motion before it.
        if change > max(CUT_DISTANCE, 1.5 * self._motion):
            self.cuts.append(time)
        self._motion = min(change, CUT_DISTANCE * 1.5) if self._last else 0.0
        turn, size = _turn(frame), (max(1, round(frame.width * aspect)), frame.height)
        held = frame.reformat(*_shrunk((frame.width, frame.height), HELD_SIDE))
        self._last = Frame(time, size[::-1] if turn[0] else size, len(self.cuts) - 1, thumbnail, held, turn)
        self.frames.append(self._last)
        if len(self.frames) > self.max_frames:
            del self.frames[min(range(1, len(self.frames) - 1), key=self._worth, default=-1)]

    def _worth(self, index: int) -> float:
        """The gap that dropping a frame would leave. The only frame of a shot counts for more."""
        before, frame, after = self.frames[index - 1 : index + 2]
        return (after.time - before.time) * (1 if frame.shot in (before.shot, after.shot) else 3)


def _shrunk(size: tuple[int, int], side: int) -> tuple[int, int]:
    scale = min(1.0, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _turn(frame: av.VideoFrame) -> tuple[bool, bool, bool]:
    if (display := frame.side_data.get("DISPLAYMATRIX")) is None:
        return False, False, False
    a, b, _, c, d = np.frombuffer(bytes(display), dtype=np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)
