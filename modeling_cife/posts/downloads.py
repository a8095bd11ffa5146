"""The poster's own text, from what yt-dlp records of a download. Its `title` is often made up to name the file."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any

from ..core.errors import InputError
from .text_files import read_text

INFO_SUFFIX = ".info.json"
# By the start of `extractor_key`, the fields that can hold the text, as yt-dlp's extractors fill them.
TEXT_FIELDS = {
    "bluesky": ("description",),
    "douyin": ("description", "title"),
    "facebook": ("description", "title"),
    "instagram": ("description",),
    "reddit": ("alt_title", "title"),
    "tiktok": ("description", "title"),
    "twitter": ("description",),
    "weibo": ("description", "alt_title", "title"),
}
TITLED = ("twitterbroadcast", "twitterspaces", "facebookads")
MADE_UP = re.compile(r"[\w:-]+ video #\S+|.+ on Reels|.+ shared a \w+\.")
# Facebook's page titles open with counts, and end with the page's name.
COUNTS, PAGE_NAME = re.compile(r"(?:[\d.,]+\s?\w*\s\w+ · )*[\d.,]+\s?\w*\s\w+ \| "), re.compile(r" \| [^|]+$")
SHORT_LINK = re.compile(r"\s*https://t\.co/\w+")


def read_title(path: str | os.PathLike[str]) -> str:
    try:
        info = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error})") from error
    if not (text := posters_text(info) if isinstance(info, dict) else ""):
        raise InputError(f"{path}: it has no title that the poster wrote")
    return text


def posters_text(info: Mapping[str, Any]) -> str:
    """It is empty if the poster wrote nothing."""
    texts = {name: value.strip() for name, value in info.items() if isinstance(value, str) and value.strip()}
    title, site = texts.get("fulltitle") or texts.get("title", ""), texts.get("extractor_key", "").lower()
    if site.startswith("facebook") and (counts := COUNTS.match(title)):
        title = PAGE_NAME.sub("", title[counts.end() :])
    fields = next((names for name, names in TEXT_FIELDS.items() if site.startswith(name) and site not in TITLED), None)
    if fields is None:
        is_cut = title.endswith("...") and texts.get("description", "").replace("\n", " ").startswith(title[:-3])
        fields = ("description",) if is_cut else ("title",)
    found = (SHORT_LINK.sub("", (texts | {"title": title}).get(name, "")) for name in fields)
    return next((text for text in found if text and not (site and MADE_UP.fullmatch(text))), "")
