"""The posts of a list that someone saved from a spreadsheet or a script."""

import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from ..core.errors import InputError
from ..core.text import letters
from . import Post, is_blank, is_missing
from .downloads import INFO_SUFFIX, posters_text
from .tables import PROBLEM, read_table
from .text_files import names_file
from .videos import is_url

# Each field's columns. Where a list has several of them, the first that a row fills counts.
COLUMNS = {
    "id": ("id", "post_id", "video_id"),
    "title": ("title", "headline"),
    "video": ("video", "video_path", "video_file", "file", "filename", "file_name", "path", "video_url"),
    "link": ("url", "link"),  # often the post's page, so a row's own text comes before it
    "transcript": ("transcript", "audio_transcript", "subtitles"),
    "footage": ("footage",),
    "description": ("description",),
}
SOURCES = ("video", "transcript", "footage", "description", "link")
AMBIGUOUS = "Exports keep the poster's own text there. For what the footage shows, name the column footage."
NOT_EVIDENCE = f"The column description was not used as evidence. {AMBIGUOUS}"
TAKEN_AS_FOOTAGE = f"The column description was taken for what the footage shows. {AMBIGUOUS}"
NOT_FETCHED = "The row's address was not fetched, so only its text was checked. For that, name its column video."


@dataclass(frozen=True, slots=True)
class Entry:
    """A row as typed. Its paths count from `folder`. `problem` is why it could not be read, if it could not.

    `typed` is the row before its columns were interpreted, where that differs. Its results are filed under that.
    """

    id: str
    cells: dict[str, Any]
    folder: Path
    problem: str | None = None
    warnings: tuple[str, ...] = ()
    typed: dict[str, Any] | None = None

    def post(self, allow_urls: bool) -> Post:
        if self.problem:
            raise InputError(self.problem)
        if is_url(video := self.cells.get("video")) and not allow_urls:
            raise InputError("the video is a web address; pass --allow_urls to download it")
        if not isinstance(video, str | None):
            raise InputError("the video must be the path of a file")
        return Post.from_mapping(self.cells | self.files())

    def files(self) -> dict[str, Path]:
        return {name: self._path(typed) for name, typed in self.cells.items() if names_own_file(name, typed)}

    def _path(self, typed: str) -> Path:
        """As Windows writes it, too. A network share is an address, which a list must not make us open."""
        if re.match(r"[\\/]{2}", typed := typed.strip('"')):
            raise InputError(f"{typed}: a network path; put the list beside the files, and name them from there")
        try:
            return self.folder / Path(PureWindowsPath(typed).as_posix()).expanduser()
        except RuntimeError:  # a name that starts with a tilde, and is no user's
            return self.folder / typed


def names_own_file(field: str, typed: Any) -> bool:
    """Whether what someone typed in a list or a command is the name of a file."""
    if not isinstance(typed, str) or is_blank(typed):
        return False
    if field == "title":
        return "\n" not in typed and typed.lower().endswith(INFO_SUFFIX)
    return not is_url(typed) if field == "video" else field == "transcript" and names_file(typed)


def read_list(path: Path) -> list[Entry]:
    """A row with no id is known by its number among the rows, or by its place if other rows have ids."""
    header = [COLUMNS["title"], [name for field in SOURCES for name in COLUMNS[field]]]
    if not (rows := read_table(path, header, keep_bad_rows=True)):
        raise InputError(f"{path}: the list has no rows")
    has_ids = any(name in row for _, row in rows for name in COLUMNS["id"])
    return [
        _entry(row, where, where if has_ids else str(number), path.parent)
        for number, (where, row) in enumerate(rows, 1)
    ]


def _entry(row: dict[str, Any], where: str, default_id: str, folder: Path) -> Entry:
    row = {name: value for name, value in row.items() if not is_missing(value)}
    given = {field: row[name] for field, names in COLUMNS.items() for name in reversed(names) if name in row}
    problem = row.get(PROBLEM)
    if isinstance(given.get("id"), float) and abs(given["id"]) >= 1e15:
        problem = f"{where}: the spreadsheet rounded this long id; format the column as text and enter it again"
    typed = {field: _cell(value) for field, value in given.items() if field not in ("id", "link")}
    if "link" in given and not typed.keys() & SOURCES:
        typed["video"] = _cell(given["link"])
    cells, warnings = _interpret(row)
    if warnings == (NOT_EVIDENCE,) and not cells.keys() & SOURCES:
        problem = problem or f"{where} has no video or transcript, and its description repeats its title. {AMBIGUOUS}"
    return Entry(str(given.get("id", default_id)), cells, folder, problem, warnings, None if typed == cells else typed)


def _interpret(row: dict[str, Any]) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The post's fields, and what its result is to say of the row's ambiguous columns."""
    cells = {
        field: _cell(row[name]) for field, names in COLUMNS.items() for name in names[::-1] if _is_filled(row, name)
    }
    if is_download := "extractor_key" in row:
        cells["title"] = posters_text(row)
    _, link, footage, description = (cells.pop(field, None) for field in ("id", "link", "footage", "description"))
    is_echo = letters(str(cells.get("title", ""))) in letters(str(description))
    warnings: tuple[str, ...] = ()
    if description and not footage and not is_download:
        is_posters = link or is_echo or "video" in cells
        footage, warnings = (None, (NOT_EVIDENCE,)) if is_posters else (description, (TAKEN_AS_FOOTAGE,))
    if footage:
        cells["description"] = footage
    if link and not cells.keys() & SOURCES:
        cells["video"] = link
    return cells, warnings + (NOT_FETCHED,) * bool(link and "video" not in cells)


def _cell(value: Any) -> Any:
    return value if isinstance(value, list | dict) else str(value)


def _is_filled(row: dict[str, Any], name: str) -> bool:
    """yt-dlp's `subtitles` only say where some could be fetched."""
    if name not in row or name in COLUMNS["title"]:
        return name in row
    return not (name == "subtitles" and isinstance(row[name], dict)) and not is_blank(str(row[name]))
