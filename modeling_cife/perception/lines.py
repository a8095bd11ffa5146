"""Finds and reads the lines of text in a video's frames. A line that stands unchanged is read once."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from typing import Any

import numpy as np
import torch
from PIL import Image

from ..runtime.onnx_runtime import load_onnxruntime
from .painting import shrunk

MIN_CONFIDENCE = 0.9
FRAMES_FOR_A_CORE = 8
FOUND_SIDE = 640  # lines are found in a picture this long, and read in the full one
SAME_PLACE = 0.3  # of a line's height, for each corner
CHANGED = 48  # of 255, in the mean over a square of pixels a sixth as high as a line


@dataclass(frozen=True)
class Line:
    text: str
    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def continues(self, other: "Line") -> bool:
        """Whether it is in letters of the same size, and right under `other` or, as on a scoreboard, beside it."""
        size = min(self.height, other.height)
        across = max(self.left, other.left) - min(self.right, other.right)
        down = max(self.top, other.top) - min(self.bottom, other.bottom)
        is_near = (across < 0 and down < 0.7 * size) or (across < 1.5 * size and down < -0.6 * size)
        return is_near and max(self.height, other.height) < 1.7 * size


@dataclass(frozen=True)
class _Patch:
    """A line's four corners in a picture, and its text and confidence once they are known."""

    corners: np.ndarray
    picture: np.ndarray
    reading: Future[tuple[str, float]]

    @cached_property
    def height(self) -> int:
        return max(3, int(np.ptp(self.corners, axis=0).min()))

    def stands_at(self, corners: np.ndarray, picture: np.ndarray) -> bool:
        if picture.shape != self.picture.shape or np.abs(corners - self.corners).max() > SAME_PLACE * self.height:
            return False
        both = np.concatenate([corners, self.corners]).astype(int)
        area = tuple(slice(low, high + 1) for low, high in zip(both.min(0)[::-1], both.max(0)[::-1], strict=True))
        change = np.abs(picture[area].astype(np.int16) - self.picture[area]).max(-1).astype(np.uint8)
        return np.asarray(Image.fromarray(change).reduce(max(1, self.height // 6))).max() < CHANGED


def read_lines(images: Iterable[Image.Image]) -> Iterator[list[Line]]:
    """A frame or a line to a core, since the models are too small to gain from more."""
    images, standing = iter(images), list[_Patch]()
    _engine()
    with ThreadPoolExecutor(threads := torch.get_num_threads()) as pool:
        while batch := list(islice(images, FRAMES_FOR_A_CORE * threads)):
            frames = []
            for image, boxes in zip(batch, list(pool.map(_find, batch)), strict=True):
                picture = np.asarray(image.convert("RGB"))
                standing = [
                    next((patch for patch in standing if patch.stands_at(corners, picture)), None)
                    or _Patch(corners, picture, pool.submit(_read, picture, corners))
                    for corners in boxes
                ]
                frames.append(standing)
            for patches in frames:
                read = ((patch.corners, *patch.reading.result()) for patch in patches)
                yield [
                    Line(text, *corners.min(0).tolist(), *corners.max(0).tolist())
                    for corners, text, confidence in read
                    if text.strip() and confidence >= MIN_CONFIDENCE
                ]


def _find(image: Image.Image) -> list[np.ndarray]:
    small = image.resize(shrunk(image.size, FOUND_SIDE), Image.Resampling.BILINEAR)
    boxes = getattr(_engine()(small), "boxes", None)
    return [] if boxes is None else list((boxes * np.divide(image.size, small.size)).astype(np.float32))


def _read(picture: np.ndarray, corners: np.ndarray) -> tuple[str, float]:
    from rapidocr.utils.process_img import get_rotate_crop_image

    found = _engine().recognize_txt([get_rotate_crop_image(picture, corners)[..., ::-1]])
    return found.txts[0], found.scores[0]


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR  # It imports OpenCV, which a post given as text does not need.

    load_onnxruntime()
    params = {"Global.log_level": "critical", "Global.use_cls": False, "Global.use_rec": False}
    return RapidOCR(params=params | {"Det.limit_side_len": 360, "EngineConfig.onnxruntime.intra_op_num_threads": 1})
