"""Titles and transcripts that come as files: yt-dlp's `.info.json`, and SRT and WebVTT subtitles."""

import html
import json
import os
import re
from pathlib import Path

from bs4.dammit import UnicodeDammit

from ..errors import InputError

MAX_BYTES = 50 * 1024**2
INFO_SUFFIX, SUBTITLE_SUFFIXES = ".info.json", (".srt", ".vtt")
TIME = r"(?:\d{1,3}:)?\d{1,2}:\d{1,2}(?:[.,]\d{1,3})?"
TIMING = re.compile(rf"^[ \t]*({TIME})[ \t]*(?:--|[-–—])>[ \t]*({TIME}).*\n?", re.MULTILINE)  # noqa: RUF001
# Tags, position codes, sounds in brackets, and the marks of a new speaker.
MARKUP = re.compile(r"</?[a-zA-Z\d][^<>\n]*>|\{\\[^{}\n]*\}|\[[^\[\]\n]*\]|♪|^\s*(?:-|>>|&gt;&gt;)\s", re.MULTILINE)


def read_text(path: str | os.PathLike[str], max_bytes: int = MAX_BYTES) -> str:
    try:
        if (file := Path(path)).stat().st_size > max_bytes:
            raise InputError(f"{path}: larger than the limit of {max_bytes // 1024**2:,} MB")
        if not file.is_file():
            raise InputError(f"{path}: not a file")
        return UnicodeDammit(file.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def names_file(value: object, suffixes: str | tuple[str, ...]) -> bool:
    return isinstance(value, os.PathLike) or (
        isinstance(value, str) and "\n" not in value and value.lower().endswith(suffixes)
    )


def read_title(path: str | os.PathLike[str]) -> str:
    """The whole title. On social sites yt-dlp cuts a post's text short to make one, and keeps it as the description."""
    try:
        info = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: not valid JSON ({error})") from error
    title = (info.get("fulltitle") or info.get("title")) if isinstance(info, dict) else None
    if not isinstance(title, str) or not title.strip():
        raise InputError(f"{path}: it has no title")
    description = str(info.get("description") or "")
    return description if title.endswith("...") and description.startswith(title[:-3]) else title


def read_subtitles(path: str | os.PathLike[str]) -> str:
    if not parse_cues(text := read_text(path)):
        raise InputError(f"{path}: no SRT or WebVTT subtitles were found in it")
    return text


def parse_cues(text: str) -> list[tuple[float, float, str]]:
    """Each cue's times and words, or none for other text. A line that rolls on from the last cue counts once."""
    parts = TIMING.split(re.sub(r"\r+\n?", "\n", text))
    cues: list[tuple[float, float, str]] = []
    shown: list[str] = []
    timed = sorted(zip(map(_seconds, parts[1::3]), map(_seconds, parts[2::3]), parts[3::3], strict=True))
    for start, end, block in timed:
        # An empty line ends a cue. Where that is missing, the next cue's number is still not speech.
        body, ended, _ = f"\n{block}".partition("\n\n")
        body = body if ended else re.sub(r"(?<=.)\n\d+ *\n\Z", "", body)
        lines = [" ".join(line.split()) for line in html.unescape(MARKUP.sub("", body)).splitlines() if line.strip()]
        if new := lines[1:] if lines[:1] == shown[-1:] else lines:
            cues.append((start, max(start, end), " ".join(new)))
        shown = lines
    return cues


def _seconds(time: str) -> float:
    return sum(float(part) * 60**place for place, part in enumerate(reversed(time.replace(",", ".").split(":"))))
