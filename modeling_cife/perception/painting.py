"""A decoded frame as the RGB picture that a player shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc, VideoReformatter
from PIL import Image, ImageOps

# Colour matrices, as H.273 numbers them. FFmpeg's scaler takes only the plain ones.
PLAIN_MATRICES, BT2020, YCGCO_MATRICES = (0, 1, 2, 4, 5, 6, 7, 9), 9, (8, 16, 17)
FROM_YCGCO = (1, -1, 1, 0, 1, 1, 0, -128, 1, -1, -1, 256)
HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
BLACK = 14  # of 255

Turn = tuple[bool, bool, bool]  # whether to transpose, mirror and flip


class Painter:
    """Keep one for each size of picture, since preparing to map HDR's tones takes a second."""

    def __init__(self) -> None:
        self._scaler = VideoReformatter()

    def __call__(self, frame: av.VideoFrame, size: tuple[int, int]) -> Image.Image:
        options: dict[str, Any] = {"interpolation": "AREA", "threads": 1}
        with _plain_matrix(frame) as matrix:
            if matrix in YCGCO_MATRICES:
                planes = self._scaler.reformat(frame, *size, "yuv444p", dst_color_range=ColorRange.JPEG, **options)
                return Image.fromarray(planes.to_ndarray().transpose(1, 2, 0)).convert("RGB", FROM_YCGCO)
            if frame.color_trc in HDR:
                frame.color_primaries = ColorPrimaries.BT2020
                options |= {"dst_color_trc": ColorTrc.BT709, "dst_color_primaries": ColorPrimaries.BT709}
            return self._scaler.reformat(frame, *size, "rgb24", **options).to_image()


def resized(frame: av.VideoFrame, size: tuple[int, int]) -> av.VideoFrame:
    """In its own colours."""
    with _plain_matrix(frame) as matrix:
        small = frame.reformat(*size)
    small.colorspace = matrix
    return small


@contextmanager
def _plain_matrix(frame: av.VideoFrame) -> Iterator[int]:
    """It yields the frame's own. All the others but YCgCo are close to that of BT.2020."""
    matrix = frame.colorspace
    frame.colorspace = matrix if matrix in PLAIN_MATRICES else BT2020
    try:
        yield matrix
    finally:
        frame.colorspace = matrix


def shrunk(size: tuple[int, int], side: int) -> tuple[int, int]:
    scale = min(1.0, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def turn_of(frame: av.VideoFrame) -> Turn:
    if (display := frame.side_data.get("DISPLAYMATRIX")) is None:
        return False, False, False
    a, b, _, c, d = np.frombuffer(bytes(display), dtype=np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


def upright(image: Image.Image, turn: Turn) -> Image.Image:
    transposed, mirrored, flipped = turn
    image = image.transpose(Image.Transpose.TRANSPOSE) if transposed else image
    image = ImageOps.mirror(image) if mirrored else image
    return ImageOps.flip(image) if flipped else image


def less_bars(image: Image.Image) -> Image.Image:
    """Without the black bars that lie on two facing sides."""
    box = image.convert("L").point(lambda level: 255 * (level > BLACK)).getbbox() or (0, 0, *image.size)
    side, top = min(box[0], image.width - box[2]), min(box[1], image.height - box[3])
    return image.crop((side, top, image.width - side, image.height - top))
