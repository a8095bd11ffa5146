"""Reads and writes a folder in FakeVE's layout, and its Parquet form."""

import json
import os
import re
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from datasets import Dataset, DatasetDict, Features, Value

from ..core.errors import InputError
from ..core.text import plain
from ..posts import Post
from .sources import split_of

ASPECT_OF_CLASS = {"ft": "CD", "fv": "ST", "fa": "SV", "fc": "CA"}
SPLIT_FILES = {"train": "vid_train.txt", "validation": "vid_val.txt", "test": "vid_test.txt"}
VIDEO_SUFFIXES = {".mp4", ".webm", ".mkv", ".mov", ".avi", ".flv", ".m4v", ".ts", ".3gp", ".wmv", ".mpg"}
TEXT_FIELDS = ("video_id", "class", "contextual_class", "label", "subject", "title", "audio_transcript", "annotation")
# Annotations that a model wrote from summaries speak of the "video summary". Users see the video.
SUMMARY = re.compile(r"(?<=video|audio) summar(?:y|ies)", re.IGNORECASE)
FEATURES = Features({name: Value("string") for name in (*TEXT_FIELDS, "description", "transcript", "aspect", "video")})
STORED = pa.schema({name: pa.string() for name in (*TEXT_FIELDS, "description")})

Rows = dict[str, dict[str, Any]]
Listed = dict[str, tuple[Path, list[str]]]  # each split's file and ids


def load_fakeve(folder: str | os.PathLike[str], videos: str | os.PathLike[str] | None = None) -> DatasetDict:
    """Load `data.json` and `data-split/vid_{train,val,test}.txt` as `train`, `validation` and `test`.

    With no `data-split`, 80%, 10% and 10% of the ids go to each, by a digest of the id alone.
    A folder with no `data.json` may hold Parquet files named after the splits instead, there or in `data/`.

    Rows keep FakeVE's fields, and gain `aspect` (`None` if honest), `transcript` and `video`, so that each is a post
    for the pipeline. `video` is the file named after the id in `videos`, by default `FOLDER/videos`, or `None`.
    """
    root = Path(folder)
    if videos is not None and not Path(videos).is_dir():
        raise InputError(f"{videos}: no such folder")
    files = {
        path.stem: str(path)
        for path in Path(videos or root / "videos").glob("*")
        if path.suffix.lower() in VIDEO_SUFFIXES
    }
    rows, listed = _read_parquet(root, files) or _read_layout(root, files)
    splits = DatasetDict()
    file_of: dict[str, str] = {}
    for split, (path, given) in listed.items():
        ids = list(dict.fromkeys(filter(None, map(str.strip, given))))
        for video_id in ids:
            if video_id not in rows:
                raise InputError(f"{path}: the id {video_id!r} is not in data.json")
            if file_of.setdefault(video_id, path.name) != path.name:
                raise InputError(f"{path}: the id {video_id!r} is also in {file_of[video_id]}")
        splits[split] = Dataset.from_dict({field: [rows[i][field] for i in ids] for field in FEATURES}, FEATURES)
    return splits


def save_fakeve(data: DatasetDict, folder: str | os.PathLike[str], parquet: bool = False) -> None:
    """Write what `load_fakeve` reads, to a folder with no data set yet. The videos and their paths are left out."""
    root = Path(folder)
    if (root / "data.json").exists() or any(_parquet_files(root, split) for split in SPLIT_FILES):
        raise InputError(f"{folder}: it already holds a data set")
    (root if parquet else root / "data-split").mkdir(parents=True, exist_ok=True)
    records = []
    for split, name in SPLIT_FILES.items():
        rows = [
            {key: row[key] for key in STORED.names} | {"audio_transcript": row["transcript"]} for row in data[split]
        ]
        records += rows
        if parquet:
            pq.write_table(pa.Table.from_pylist(rows, STORED), root / f"{split}.parquet")
        else:
            (root / "data-split" / name).write_text("".join(f"{row['video_id']}\n" for row in rows), encoding="utf-8")
    if not parquet:
        (root / "data.json").write_text(json.dumps(records, indent=1), encoding="utf-8")


def row_post(row: dict[str, Any]) -> Post | None:
    """A row as a post, or `None` if it has nothing beside its title."""
    return (
        Post(row["title"], row["video"], row["transcript"], row["description"])
        if row["video"] or row["transcript"] or row["description"]
        else None
    )


def row_explanation(row: dict[str, Any]) -> str:
    """A fake's annotation, as a model learns to write it."""
    return SUMMARY.sub("", plain(row["annotation"]))


def has_videos(folder: str | os.PathLike[str], videos: str | os.PathLike[str] | None) -> bool:
    return videos is not None or Path(folder, "videos").is_dir()


def check_rows(rows: Dataset, need_videos: bool, need_annotations: bool = True) -> None:
    """Raise an `InputError` that names the first row on which training or scoring would go wrong."""
    for row in rows:
        where = f"the row {row['video_id']!r}"
        if need_annotations and row["aspect"] and not row["annotation"]:
            raise InputError(f"{where} is a fake with no annotation")
        if need_videos and not row["video"]:
            raise InputError(f"{where} has no video; pass --allow_missing_videos to use its text alone")
        if row["transcript"] is None and not row["video"] and not row["description"]:
            raise InputError(f"{where} has no audio_transcript, description or video")


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def _parquet_files(root: Path, split: str) -> list[Path]:
    return sorted([*root.glob(f"{split}*.parquet"), *root.glob(f"data/{split}*.parquet")])


def _read_parquet(root: Path, files: dict[str, str]) -> tuple[Rows, Listed] | None:
    if (root / "data.json").exists() or not any(_parquet_files(root, split) for split in SPLIT_FILES):
        return None
    rows: Rows = {}
    listed: Listed = {split: (root / f"{split}.parquet", []) for split in SPLIT_FILES}
    for split, (_, ids) in listed.items():
        for path in _parquet_files(root, split):
            try:
                records = pq.read_table(path).to_pylist()
            except pa.ArrowException as error:
                raise InputError(f"{path}: not a readable Parquet file") from error
            # As `Dataset.to_parquet` writes a loaded row, only `transcript` tells silence from not knowing.
            records = [
                row | {"audio_transcript": row.get("transcript", row.get("audio_transcript"))} for row in records
            ]
            ids += _add_rows(rows, records, path, files)
    return rows, listed


def _read_layout(root: Path, files: dict[str, str]) -> tuple[Rows, Listed]:
    try:
        records = json.loads(_read(path := root / "data.json"))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: not valid JSON ({error})") from error
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path}: expected a list of objects")
    rows: Rows = {}
    _add_rows(rows, records, path, files)
    if not (root / "data-split").exists():
        return rows, {split: (path, [key for key in rows if split_of(key, 16, 2) == split]) for split in SPLIT_FILES}
    lists = {split: root / "data-split" / name for split, name in SPLIT_FILES.items()}
    return rows, {split: (file, _read(file).splitlines()) for split, file in lists.items()}


def _add_rows(rows: Rows, records: list[dict[str, Any]], path: Path, files: dict[str, str]) -> list[str]:
    ids = []
    for number, record in enumerate(records, 1):
        row = _parse(record, f"{path}, row {number}")
        row["video"] = files.get(row["video_id"])
        if rows.setdefault(row["video_id"], row) != row:
            raise InputError(f"{path}, row {number}: a different row has the id {row['video_id']!r} too")
        ids.append(row["video_id"])
    return ids


def _parse(record: dict[str, Any], where: str) -> dict[str, Any]:
    given = {key.strip().lower(): str(value).strip() for key, value in record.items() if value is not None}
    row: dict[str, Any] = {name: given.get(name, "") for name in TEXT_FIELDS}
    where += f" (id {row['video_id']!r})" if row["video_id"] else ""
    for name in ("video_id", "title"):
        if not row[name]:
            raise InputError(f"{where}: no {name}")
    kind, label = row["class"].lower(), row["label"].lower()
    if kind and kind not in ASPECT_OF_CLASS:
        raise InputError(f"{where}: the class {row['class']!r} is not one of {', '.join(ASPECT_OF_CLASS)}")
    if bool(kind) == (label in ("true", "real")):
        raise InputError(
            f"{where}: label {row['label']!r} with class {kind!r}; a fake has a class, and a true post none"
        )
    return row | {
        "class": kind,
        "label": "false" if kind else "true",
        "aspect": ASPECT_OF_CLASS.get(kind),
        "description": given.get("description") or None,
        "transcript": given.get("audio_transcript"),
    }
