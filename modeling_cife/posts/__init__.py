"""A post as users give it, checked before any model runs."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Real
from typing import Any

from ..core.errors import InputError
from ..core.languages import ENGLISH, language_code
from ..core.text import plain
from ..perception.observations import Clip, Observation, timed_sentences
from .downloads import INFO_SUFFIX, read_title
from .language import language_of
from .text_files import names_file, parse_cues, read_transcript
from .videos import is_video

MAX_TITLE_CHARACTERS = 5_000
MAX_TEXT_CHARACTERS = 500_000
CHARACTERS_OF_A_LANGUAGE = 60
# What spreadsheets, pandas, R and databases write in an empty cell.
EMPTY_CELL = re.compile(r"#?n/?a|<na>|nan|null|none|nil|undefined|\\N|\[\]|\{\}|[-\u2013\u2014?.]*", re.IGNORECASE)


@dataclass(frozen=True)
class Post:
    """A title, and at least one of the rest. A transcript replaces the speech, and a description adds to the footage.

    The video is a path, an http(s) address, bytes, a file object or a cell of a `datasets.Video` column. The transcript
    may be the content of an SRT or WebVTT file. `language` is that of the speech, as a code or an English name.
    `original` is the video that this one was made from, in any of the same forms. `date` is when it was posted, year
    first, and tells which posts of an archive came before it.
    """

    title: str
    video: Any = None
    transcript: str | None = None
    description: str | None = None
    language: str | None = None
    original: Any = None
    date: Any = None

    def __post_init__(self) -> None:
        limits = {"title": MAX_TITLE_CHARACTERS, "transcript": MAX_TEXT_CHARACTERS, "description": MAX_TEXT_CHARACTERS}
        for name, limit in limits.items():
            if (text := getattr(self, name)) is not None and not isinstance(text, str):
                raise InputError(f"the {name} must be text, not {type(text).__name__}")
            if (length := len(self._spoken if name == "transcript" else text or "")) > limit:
                raise InputError(f"the {name} has {length:,} characters, over the limit of {limit:,}")
        if not plain(self.title or ""):
            raise InputError("the title is empty")
        for name in ("video", "original"):
            if (video := getattr(self, name)) is not None and not is_video(video):
                kind = type(video).__name__
                raise InputError(f"the {name} must be a file's path, an address, bytes or a file object, not {kind}")
        if self.original and not self.has_video:
            raise InputError("a post with an original needs a video to compare with it")
        language_code(self.language)
        if not self.has_video and is_blank(self._spoken) and is_blank(self.description):
            raise InputError("a post needs a video, a transcript or a description beside its title")

    @classmethod
    def from_mapping(cls, post: Any) -> "Post":
        """A title that is a `Path` is read as yt-dlp's `.info.json`, and a transcript as subtitles or text.

        A string is never taken for a file's name. Other keys are ignored, and so are pandas' missing values.
        """
        if not isinstance(post, Mapping):
            raise InputError(f'a post is a dict such as {{"video": ..., "title": ...}}, not {type(post).__name__}')
        values: list[Any] = [post.get(field.name) for field in fields(cls)]
        title, video, transcript, *rest = (None if is_missing(value) else value for value in values)
        return cls(
            read_title(title) if isinstance(title, os.PathLike) else title,  # type: ignore[arg-type]
            video,
            read_transcript(transcript) if isinstance(transcript, os.PathLike) else transcript,
            *rest,
        )

    @property
    def has_video(self) -> bool:
        return self.video is not None and self.video != ""

    def supplied(self) -> Clip:
        """What its text tells, with its language. Subtitles keep their times."""
        texts = (self._spoken, self.description)
        clip = Clip.from_text(*("" if is_blank(text) else plain(text or "") for text in texts))
        if cues := self._cues:
            sentences = timed_sentences([(start, end, plain(text)) for start, end, text in cues])
            clip = replace(clip, speech=[replace(sentence, is_supplied=True) for sentence in sentences])
        named = {"title": self.title.lower().endswith(INFO_SUFFIX), "transcript": names_file(clip.transcript)}
        return Clip(
            [] if named["transcript"] and self.has_video else _with_language(clip.speech, language_code(self.language)),
            _with_language(clip.footage),
            warnings=[
                f"The {name} looks like the name of a file, and none was opened. To have one read, pass it as a Path."
                for name, is_named in named.items()
                if is_named
            ],
        )

    @cached_property
    def _cues(self) -> list[tuple[float, float, str]] | None:
        return parse_cues(self.transcript or "")

    @property
    def _spoken(self) -> str:
        return self.transcript or "" if self._cues is None else " ".join(text for _, _, text in self._cues)


def is_missing(value: Any) -> bool:
    """pandas' own is known by its name, since importing pandas takes a second."""
    return (isinstance(value, Real) and math.isnan(value)) or type(value).__name__ == "NAType"


def is_blank(text: str | None) -> bool:
    return text is None or bool(EMPTY_CELL.fullmatch(plain(text)))


def _with_language(sentences: list[Observation], spoken: str = "") -> list[Observation]:
    """A few sentences at a time, since one is often too short to tell and a text may change language.

    Subtitles may be a translation, so the language that is `spoken` only names text that is not English.
    """
    groups: list[list[Observation]] = []
    for sentence in sentences:
        sizes = len(sentence.text), sum(len(other.text) for other in groups[-1]) if groups else 0
        if groups and min(sizes) < CHARACTERS_OF_A_LANGUAGE and sizes[1] < 4 * CHARACTERS_OF_A_LANGUAGE:
            groups[-1].append(sentence)
        else:
            groups.append([sentence])
    marked = []
    for group in groups:
        found = language_of(" ".join(sentence.text for sentence in group))
        language = found if ENGLISH in (found, spoken) else spoken or found
        marked += [replace(sentence, language=language) for sentence in group]
    return marked
