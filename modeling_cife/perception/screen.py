"""The text on screen, as blocks of lines. Banners and subtitles often carry the claim; logos never do."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from PIL import Image
from rapidfuzz import fuzz, process

from .observations import Observation

MIN_CONFIDENCE = 0.9
SAME_TEXT, SAME_LOGO = 92, 85  # of 100, between two readings
CLOSE_READING: Any = {"scorer": fuzz.partial_ratio, "processor": str.lower, "score_cutoff": SAME_TEXT}
# Handles, addresses and the platforms' own marks, which drift over other text and are read together with it.
WATERMARK = re.compile(
    r"@\S*|\S*t[il]k ?t[o0]k?\S*|\b(?:capcut|inshot|kinemaster)\b|\S+\.(?:com|org|net|tv)\b\S*|www\.\S+", re.IGNORECASE
)
OTHER_SCRIPT, MIN_FOREIGN_LETTERS = re.compile("[\u2e80-\U0010ffff]"), 4
WORD = re.compile(r"[^\W\d_]{2,}|\d+")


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


def read_screen(image: Image.Image) -> tuple[list[str], bool]:
    """Each block of legible Latin script, with line breaks, and whether there are words in another script."""
    result = _reader()(image)
    found = zip(result.txts, result.scores, result.boxes, strict=True) if result.txts else ()
    lines = [
        Line(text, *box.min(0).tolist(), *box.max(0).tolist()) for text, score, box in found if score >= MIN_CONFIDENCE
    ]
    latin = [line for line in lines if not OTHER_SCRIPT.search(line.text)]
    return blocks(latin), any(len(OTHER_SCRIPT.findall(line.text)) >= MIN_FOREIGN_LETTERS for line in lines)


def blocks(lines: Iterable[Line]) -> list[str]:
    """Lines in reading order, less the watermarks and logos, joined where they belong together."""
    texts = {line: " ".join(WATERMARK.sub(" ", line.text).split()) for line in lines}
    texts = {line: text for line, text in texts.items() if WORD.search(text)}
    groups: list[list[Line]] = []
    for line in texts:
        if not _is_tiled(texts[line], [text for other, text in texts.items() if other is not line]):
            if group := next((group for group in reversed(groups) if line.continues(group[-1])), None):
                group.append(line)
            else:
                groups.append([line])
    return [text for group in groups if _says_something(text := "\n".join(texts[line] for line in group))]


def first_readings(read: Iterable[Observation]) -> list[Observation]:
    """Each text once. One that was partly covered, or half written, gives way to its fuller reading."""
    kept: list[Observation] = []
    for seen in sorted(read, key=lambda seen: -len(seen.text)):
        close = process.extract(seen.text, [other.text for other in kept], limit=None, **CLOSE_READING)
        if not any(_numbers(seen.text) <= _numbers(fuller) for fuller, _, _ in close):
            kept.append(seen)
    return sorted(kept, key=lambda seen: seen.start or 0)


def _says_something(block: str) -> bool:
    """Lone words, stacked or repeated, are logos. With a number, one is a score or a price."""
    is_phrase = any(len(set(WORD.findall(line.lower()))) > 1 for line in block.splitlines())
    return bool(re.search(r"[^\W\d_]{4}", block)) and (is_phrase or bool(re.search(r"\b\d", block)))


def _numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+", text))


def _is_tiled(text: str, others: list[str]) -> bool:
    """A sponsor's wall repeats a name, whole or cut off by whoever stands before it."""
    short = [other.lower() for other in (text, *others) if len(other.split()) <= 2 and re.search(r"[^\W\d]{3}", other)]
    return text.lower() in short and sum(fuzz.partial_ratio(text.lower(), other) >= SAME_LOGO for other in short) > 1


@cache
def _reader() -> Any:
    from rapidocr import RapidOCR  # It imports OpenCV, which a post given as text does not need.

    return RapidOCR(params={"Global.log_level": "critical", "Global.use_cls": False, "Det.limit_side_len": 360})
