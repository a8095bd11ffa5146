"""A post as users give it, checked before any model runs."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from .errors import InputError
from .evidence.case import plain

MAX_TITLE_CHARACTERS = 5_000
MAX_TEXT_CHARACTERS = 500_000


@dataclass(frozen=True)
class Post:
    """A title, and at least one of the rest. A transcript or a description replaces that part of perception."""

    title: str
    video: str | os.PathLike[str] | None = None
    transcript: str | None = None
    description: str | None = None

    def __post_init__(self) -> None:
        limits = {"title": MAX_TITLE_CHARACTERS, "transcript": MAX_TEXT_CHARACTERS, "description": MAX_TEXT_CHARACTERS}
        for name, limit in limits.items():
            if (text := getattr(self, name)) is not None and not isinstance(text, str):
                raise InputError(f"the {name} must be text, not {type(text).__name__}")
            if (length := len(text or "")) > limit:
                raise InputError(f"the {name} has {length:,} characters, over the limit of {limit:,}")
        if not plain(self.title or ""):
            raise InputError("the title is empty")
        if self.video is not None and not isinstance(self.video, str | os.PathLike):
            raise InputError(f"the video must be the path of a file, not {type(self.video).__name__}")
        if not (self.video or plain(self.transcript or "") or plain(self.description or "")):
            raise InputError("a post needs a video, a transcript or a description beside its title")

    @classmethod
    def from_mapping(cls, post: Any) -> "Post":
        """Other keys are ignored. NaN, which pandas puts in an empty cell, counts as absent."""
        if not isinstance(post, Mapping):
            raise InputError(f'a post is a dict such as {{"video": ..., "title": ...}}, not {type(post).__name__}')
        values: list[Any] = [post.get(field.name) for field in fields(cls)]
        values = [None if isinstance(value, float) and math.isnan(value) else value for value in values]
        return cls(*values)
