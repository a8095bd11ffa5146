"""One post's result with all that shows it, as HTML. The report file and the web page share it."""

import base64
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from rapidfuzz import fuzz

from ..core.labels import ASPECT_NAMES, DOUBT_NAMES
from ..core.text import one_line
from ..evidence.case import Case, clock, span
from ..evidence.findings import as_evidence
from ..perception.observations import Observation, Picture
from ..perception.store import sha256
from ..pipeline_cife import CifePipeline
from ..posts import Post
from ..posts.videos import LocalVideo
from .claims import pieces, quotation_notes, status
from .loading import model_version

BOXES_IN_A_FRAME = 6
TEMPLATES = Environment(
    loader=PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(clock=clock, one_line=one_line, pieces=pieces, quotation_notes=quotation_notes, status=status)
TEMPLATES.globals.update(
    span=span, aspect_names=ASPECT_NAMES, doubt_names=DOUBT_NAMES, version=version("modeling-cife")
)


@dataclass(frozen=True)
class Review:
    title: str
    name: str
    sha256: str
    model: str
    case: Case
    result: dict[str, Any]

    @property
    def seconds(self) -> float:
        clip = self.case.clip
        return max([0.1, *(timed.end or 0 for timed in (*clip.shots, *clip.observations))])  # type: ignore[attr-defined]

    @cached_property
    def evidence(self) -> dict[Observation, int]:
        """The number of each observation that the result cites. What a frame shows may be cited in part."""
        cited: dict[Observation, int] = {}
        for number, item in enumerate(self.result["evidence"], 1):
            alike = [seen for seen in self.case.clip.observations if _place(as_evidence(seen)) == _place(item)]
            if alike:
                cited.setdefault(max(alike, key=lambda seen: fuzz.ratio(seen.text, item["text"])), number)
        return cited

    @property
    def mark(self) -> str:
        return _mark(self.title, self.sha256)

    @property
    def frames(self) -> list[dict[str, Any]]:
        return [self._frame(picture) for picture in self.case.clip.pictures]

    def _frame(self, picture: Picture) -> dict[str, Any]:
        """Boxes are left, top, width and height, in percent."""
        seen = [found for found in self.result["objects"] if found["time"] == picture.time]
        boxes = []
        for found in sorted(seen, key=lambda found: -found["score"])[:BOXES_IN_A_FRAME]:
            x0, y0, x1, y1 = (100 * value / side for value, side in zip(found["box"], picture.size * 2, strict=True))
            boxes.append((found["label"], [round(value, 1) for value in (x0, y0, x1 - x0, y1 - y0)]))
        clip = self.case.clip
        during = [
            o for o in clip.footage + clip.screen if o.start is not None and o.start <= picture.time < (o.end or 0)
        ]
        jpeg = base64.b64encode(picture.jpeg.numpy().tobytes()).decode()
        caption = max((o for o in during if o.source == "footage"), key=lambda o: o.start or 0, default=None)
        is_decisive = any(self.evidence.get(seen) == 1 for seen in during)
        return {"time": picture.time, "jpeg": jpeg, "boxes": boxes, "caption": caption, "is_decisive": is_decisive}


def review(
    explain: CifePipeline,
    post: Post,
    video: LocalVideo,
    with_pictures: bool = True,
    progress: Callable[[str], object] | None = None,
) -> Review:
    """`progress` is told the name of each stage as it starts."""
    processor, post = explain.processor, replace(post, video=video.path)
    case = processor.examine(post.title, processor.observe(post, progress, with_pictures))
    if progress:
        progress("explanation")
    result = explain.explain_cases([case])[0]
    return Review(post.title, video.name, sha256(video.path), model_version(explain.model.name_or_path), case, result)


def render_report(reviewed: Review) -> str:
    return TEMPLATES.get_template("report.html").render(review=reviewed, now=datetime.now(UTC))


def render_result(reviewed: Review) -> str:
    return TEMPLATES.get_template("result.html").render(review=reviewed, now=datetime.now(UTC))


def is_report(path: Path, title: str, video: LocalVideo) -> bool:
    """Whether the file is an earlier report on the same post, which may be written over."""
    with path.open("rb") as file:
        top = file.read(1000)
    return not top or _mark(title, sha256(video.path)).encode() in top


def _place(item: dict[str, Any]) -> tuple[Any, ...]:
    return item["source"], item["start"], item["text"].startswith("On screen:")


def _mark(title: str, video_digest: str) -> str:
    return hashlib.sha256(ascii((title, video_digest)).encode()).hexdigest()[:16]
