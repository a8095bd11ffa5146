"""A post as users give it, checked before any model runs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from .errors import InputError
from .evidence.language import is_english
from .evidence.text import plain
from .inputs.text_files import INFO_SUFFIX, SUBTITLE_SUFFIXES, names_file, parse_cues, read_subtitles, read_title
from .inputs.videos import is_video
from .perception.observations import Clip, timed_sentences

MAX_TITLE_CHARACTERS = 5_000
MAX_TEXT_CHARACTERS = 500_000


@dataclass(frozen=True)
class Post:
    """A title, and at least one of the rest. A transcript replaces the speech, and a description adds to the footage.

    The video is a path, an http(s) address, bytes, a file object or a cell of a `datasets.Video` column. The transcript
    may be the content of an SRT or WebVTT file.
    """

    title: str
    video: Any = None
    transcript: str | None = None
    description: str | None = None

    def __post_init__(self) -> None:
        limits = {"title": MAX_TITLE_CHARACTERS, "transcript": MAX_TEXT_CHARACTERS, "description": MAX_TEXT_CHARACTERS}
        for name, limit in limits.items():
            if (text := getattr(self, name)) is not None and not isinstance(text, str):
                raise InputError(f"the {name} must be text, not {type(text).__name__}")
            if (length := len(self._spoken if name == "transcript" else text or "")) > limit:
                raise InputError(f"the {name} has {length:,} characters, over the limit of {limit:,}")
        if not plain(self.title or ""):
            raise InputError("the title is empty")
        if self.video is not None and not is_video(self.video):
            kind = type(self.video).__name__
            raise InputError(f"the video must be the path of a file, an address, bytes or a file object, not {kind}")
        if not (self.has_video or plain(self.transcript or "") or plain(self.description or "")):
            raise InputError("a post needs a video, a transcript or a description beside its title")

    @classmethod
    def from_mapping(cls, post: Any) -> "Post":
        """Reads a title that names an `.info.json` file, and a transcript that names subtitles.

        Other keys are ignored. NaN, which pandas puts in an empty cell, counts as absent.
        """
        if not isinstance(post, Mapping):
            raise InputError(f'a post is a dict such as {{"video": ..., "title": ...}}, not {type(post).__name__}')
        values: list[Any] = [post.get(field.name) for field in fields(cls)]
        title, video, transcript, description = (None if is_nan(value) else value for value in values)
        return cls(
            read_title(title) if names_file(title, INFO_SUFFIX) else title,  # type: ignore[arg-type]
            video,
            read_subtitles(transcript) if names_file(transcript, SUBTITLE_SUFFIXES) else transcript,  # type: ignore[arg-type]
            description,
        )

    @property
    def has_video(self) -> bool:
        return self.video is not None and self.video != ""

    def supplied(self) -> Clip:
        """What its text tells. Subtitles keep their times, unless they are foreign and so cannot be evidence."""
        clip = Clip.from_text(plain(self._spoken), plain(self.description or ""))
        if (cues := parse_cues(self.transcript or "")) and is_english(clip.transcript):
            return Clip(list(timed_sentences([(start, end, plain(text)) for start, end, text in cues])), clip.footage)
        return clip

    @property
    def _spoken(self) -> str:
        return " ".join(text for _, _, text in parse_cues(self.transcript or "")) or self.transcript or ""


def is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)
