"""The text on screen. News banners and subtitles often carry the claim."""

from functools import cache
from typing import Any

from PIL import Image

MIN_CONFIDENCE = 0.9
MIN_WORDS = 3


def read_screen(image: Image.Image) -> str:
    """The legible Latin-script lines from top to bottom, or nothing if they amount to no more than a logo."""
    result = _reader()(image)
    lines = zip(result.txts or (), result.scores or (), strict=False)
    text = " ".join(line for line, score in lines if score >= MIN_CONFIDENCE and max(line, default="") < "\u2e80")
    return text if sum(word.isalpha() and len(word) > 1 for word in text.split()) >= MIN_WORDS else ""


@cache
def _reader() -> Any:
    from rapidocr import RapidOCR  # It imports OpenCV, which a post given as text does not need.

    return RapidOCR(params={"Global.log_level": "critical", "Global.use_cls": False, "Det.limit_side_len": 360})
