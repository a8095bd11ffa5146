"""The posts of a list that someone saved from a spreadsheet or a script."""

import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from ..errors import InputError
from ..posts import Post, is_nan
from .tables import PROBLEM, read_table
from .text_files import INFO_SUFFIX, SUBTITLE_SUFFIXES, names_file
from .videos import is_url

# Each field's columns. Where a list has several of them, the first that a row fills counts.
COLUMNS = {
    "id": ("id", "post_id", "video_id"),
    "title": ("title", "headline"),
    "video": ("video", "video_path", "video_file", "file", "filename", "file_name", "path", "video_url"),
    "link": ("url", "link"),  # often the post's page, so it is the video only of a row that has nothing else
    "transcript": ("transcript", "audio_transcript", "subtitles"),
    "description": ("description",),
}
SOURCES = ("video", "transcript", "description")


@dataclass(frozen=True)
class Entry:
    """A row as typed. Its paths count from `folder`. `problem` is why it could not be read, if it could not."""

    id: str
    cells: dict[str, Any]
    folder: Path
    problem: str | None = None

    def post(self, allow_urls: bool) -> Post:
        if self.problem:
            raise InputError(self.problem)
        cells = dict(self.cells)
        if is_url(video := cells.get("video")):
            if not allow_urls:
                raise InputError("the video is a web address; pass --allow_urls to download it")
        elif isinstance(video, str):
            cells["video"] = self._path(video)
        elif video is not None:
            raise InputError("the video must be the path of a file")
        for name, suffixes in (("title", INFO_SUFFIX), ("transcript", SUBTITLE_SUFFIXES)):
            if names_file(cells.get(name), suffixes):
                cells[name] = self._path(cells[name])
        return Post.from_mapping(cells)

    def _path(self, typed: str) -> Path:
        """As Windows writes it, too. A network share is an address, which a list must not make us open."""
        if re.match(r"[\\/]{2}", typed := typed.strip('"')):
            raise InputError(f"{typed}: a network path; put the list beside the files, and name them from there")
        return self.folder / Path(PureWindowsPath(typed).as_posix()).expanduser()


def read_list(path: Path) -> list[Entry]:
    """A row with no id is known by its number among the rows, or by its place if other rows have ids."""
    header = [COLUMNS["title"], [name for field in (*SOURCES, "link") for name in COLUMNS[field]]]
    if not (rows := read_table(path, header, keep_bad_rows=True)):
        raise InputError(f"{path}: the list has no rows")
    has_ids, entries = any(name in row for _, row in rows for name in COLUMNS["id"]), []
    for number, (where, row) in enumerate(rows, 1):
        row = {name: value for name, value in row.items() if not is_nan(value)}
        given = {field: row[name] for field, names in COLUMNS.items() for name in reversed(names) if name in row}
        if (link := given.pop("link", None)) and not given.keys() & SOURCES:
            given["video"] = link
        cells = {field: value if isinstance(value, list | dict) else str(value) for field, value in given.items()}
        problem = row.get(PROBLEM)
        if isinstance(given.get("id"), float) and abs(given["id"]) >= 1e15:
            problem = f"{where}: the spreadsheet rounded this long id; format the column as text and enter it again"
        entries.append(Entry(str(cells.pop("id", where if has_ids else number)), cells, path.parent, problem))
    return entries
