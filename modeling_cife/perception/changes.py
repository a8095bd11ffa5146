"""Notices, in a stream of small pictures, a cut and the coming of new text."""

from collections import deque

import numpy as np
from PIL import Image
from scipy.ndimage import uniform_filter

THUMBNAIL_SIDE, SKETCH_SIDE = 16, 96
CUT_DISTANCE = 0.1
# Of 255: how far a pixel may drift and be the same, and the step at the edge of a letter.
DRIFT, EDGE = 20, 40
MAX_BARS = 0.8
STILL_PICTURES = 4
WORD_PIXELS, LETTER_EDGES = (10, 60), 0.06


def thumbnail(image: Image.Image) -> np.ndarray:
    return np.asarray(image.resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BOX), np.float32) / 255


class CutFinder:
    def __init__(self) -> None:
        self._last: Image.Image | None = None
        self._motion = 0.0

    def is_cut(self, picture: Image.Image) -> bool:
        last, self._last = self._last, (sketch := picture.resize((SKETCH_SIDE,) * 2, Image.Resampling.BOX))
        if last is None:
            return True
        before, after = np.asarray(last, np.int16), np.asarray(sketch, np.int16)
        top, side = _bars(before, after), _bars(before.swapaxes(0, 1), after.swapaxes(0, 1))
        inside = side, top, SKETCH_SIDE - side, SKETCH_SIDE - top
        change = float(np.abs(thumbnail(sketch.crop(inside)) - thumbnail(last.crop(inside))).mean())
        # A fast pan changes every frame, so a cut must also stand out from the motion before it.
        motion, self._motion = self._motion, min(change, CUT_DISTANCE * 1.5)
        return change > max(CUT_DISTANCE, 1.5 * motion)


def _bars(before: np.ndarray, after: np.ndarray) -> int:
    """How many rows, at both the top and the bottom, stay as they are and are mostly of the corner's colour."""
    is_kept = np.abs(after - before).max((1, 2)) < DRIFT
    is_flat = (np.abs(after - after[:, :1]).max(2) < DRIFT).mean(1) > 0.5
    is_bar = is_kept & is_flat
    return min(int(np.cumprod(is_bar & is_bar[::-1]).sum()), int(MAX_BARS * len(after) / 2))


class TextFinder:
    """Text is a patch of sharp edges that holds still. It is new if the picture that was last read lacks it."""

    def __init__(self) -> None:
        self._recent: deque[np.ndarray] = deque(maxlen=STILL_PICTURES)
        self._read: np.ndarray | None = None
        self._waited = 0

    def has_new_text(self, picture: Image.Image) -> bool:
        """Whether it has stood in the last `STILL_PICTURES`. If so, the first of those is taken to be read."""
        if self._recent and self._recent[-1].shape != picture.size[::-1]:
            self._read, self._waited = None, 0
        self._recent.append(np.asarray(picture.convert("L"), np.int16))
        self._waited += 1
        if self._waited < STILL_PICTURES:
            return False
        first = self._recent[0]
        is_still = np.ptp(self._recent, axis=0) < DRIFT
        is_new = is_still if self._read is None else is_still & (np.abs(first - self._read) > EDGE)
        edges = (np.abs(np.diff(first)) > EDGE) & (is_new[:, 1:] | is_new[:, :-1])
        if (
            not edges.any()
            or uniform_filter(edges.astype(np.float32), WORD_PIXELS, mode="constant").max() < LETTER_EDGES
        ):
            return False
        self._read, self._waited = first, 0
        return True
