"""A photo, a screenshot or an animated picture, as frames."""

import os
from collections.abc import Iterator
from contextlib import suppress

import av
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

from ..core.errors import InputError
from .containers import check_length, check_size

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF")
BACKGROUND = "gray"  # on which both black and white letters show


def is_still(path: str | os.PathLike[str]) -> bool:
    try:
        with suppress(UnidentifiedImageError), Image.open(path, formats=FORMATS) as image:
            check_size(path, image)
            return True
    except (Image.DecompressionBombError, OSError) as error:
        raise InputError(f"{path}: the picture cannot be read ({error})") from error
    return False


def read_still(path: str | os.PathLike[str]) -> Iterator[tuple[float, av.VideoFrame]]:
    """Each frame with its time. The further pictures of a phone's JPEG are maps of depth or brightness."""
    time = 0.0
    try:
        with Image.open(path, formats=FORMATS) as image:
            for page in [image] if image.format == "MPO" else ImageSequence.Iterator(image):
                check_size(path, page)
                yield time, av.VideoFrame.from_image(_shown(ImageOps.exif_transpose(page)))
                check_length(path, time := time + (page.info.get("duration") or 1000) / 1000)
    except (OSError, SyntaxError) as error:
        raise InputError(f"{path}: the picture is cut off or damaged") from error


def _shown(image: Image.Image) -> Image.Image:
    image = image.point(lambda level: level / 256) if image.mode == "I;16" else image
    return Image.alpha_composite(Image.new("RGBA", image.size, BACKGROUND), image.convert("RGBA")).convert("RGB")
