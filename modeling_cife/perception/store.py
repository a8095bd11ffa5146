"""Keeps what was perceived on disk: one safetensors file for each video, sense and choice of settings."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from shutil import rmtree
from tempfile import NamedTemporaryFile
from typing import Any

from huggingface_hub.constants import HF_ASSETS_CACHE
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ..errors import InputError
from ..formats import FEATURES_VERSION, check_format
from .observations import Damage, FrameFeature, Observation, Picture, Region, Shot

PREPARED_FOLDER = str(Path(HF_ASSETS_CACHE, "modeling_cife", "prepared"))
RECENT_FOLDER = str(Path(HF_ASSETS_CACHE, "modeling_cife", "recent"))
LIMIT_VARIABLE, DEFAULT_MEGABYTES = "CIFE_CACHE_MB", 500
KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Observation, Region, Shot, FrameFeature, Picture, Damage)}


class Store:
    """The entries of one video, which is known by its content and never by its name. Nothing is evicted."""

    def __init__(self, folder: str | os.PathLike[str], video: str | os.PathLike[str]) -> None:
        self.folder = Path(folder, sha256(video))

    def fetch(self, sense: str, settings: dict[str, Any], perceive: Callable[[], list[Any]]) -> list[Any]:
        """What is stored, or else what `perceive` finds. A damaged entry is made again."""
        path = self._path(sense, settings)
        with suppress(OSError, SafetensorError):
            return _read(path)
        self.keep(path, items := perceive(), settings)
        return items

    def has(self, sense: str, settings: dict[str, Any]) -> bool:
        return os.path.exists(self._path(sense, settings))

    def keep(self, path: Path, items: list[Any], settings: dict[str, Any]) -> None:
        _write(path, items, settings)

    def close(self) -> None:
        """Called once the video's senses are all fetched."""

    def _path(self, sense: str, settings: dict[str, Any]) -> Path:
        key = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]
        return self.folder / f"{sense}-{key}.safetensors"


class RecentStore(Store):
    """Holds the most recently used videos that fit in `limit` bytes. Failing to keep something is no error."""

    def __init__(self, folder: str | os.PathLike[str], video: str | os.PathLike[str], limit: float) -> None:
        super().__init__(folder, video)
        self.limit, self.grew = limit, False

    def keep(self, path: Path, items: list[Any], settings: dict[str, Any]) -> None:
        with suppress(OSError):  # a full or read-only disk, or another process evicting this very folder
            self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            super().keep(path, items, settings)
            self.grew = True

    def close(self) -> None:
        with suppress(OSError):
            os.utime(self.folder)
        videos = []
        for folder in self.folder.parent.glob("*") if self.grew else []:
            with suppress(OSError):
                videos.append((folder.stat().st_mtime_ns, sum(f.stat().st_size for f in folder.iterdir()), folder))
        total = 0
        for _, size, folder in sorted(videos, reverse=True):
            if (total := total + size) > self.limit:
                rmtree(folder, ignore_errors=True)

    def _path(self, sense: str, settings: dict[str, Any]) -> Path:
        """What another version perceived is perceived again, since nobody chose to keep it."""
        return super()._path(sense, settings | {"version": FEATURES_VERSION})


def open_store(folder: str | None, video: str | os.PathLike[str]) -> Store | None:
    """Only the folder of recent videos is bounded. Any other holds features that someone prepared."""
    if folder != RECENT_FOLDER:
        return Store(folder, video) if folder else None
    try:
        megabytes = float(os.environ.get(LIMIT_VARIABLE) or DEFAULT_MEGABYTES)
    except ValueError as error:
        raise InputError(f"{LIMIT_VARIABLE} must be a number of megabytes") from error
    return RecentStore(RECENT_FOLDER, video, megabytes * 1024**2) if megabytes > 0 else None


def sha256(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read(path: Path) -> list[Any]:
    with safe_open(path, "pt") as file:
        check_format(int(file.metadata()["format_version"]), FEATURES_VERSION, str(path))
        records = json.loads(file.metadata()["items"])
        for key in file.offset_keys():
            index, field = key.split(".")
            records[int(index)][field] = file.get_tensor(key).clone()
    return [
        KINDS[record.pop("kind")](**{k: tuple(v) if isinstance(v, list) else v for k, v in record.items()})
        for record in records
    ]


def _write(path: Path, items: list[Any], settings: dict[str, Any]) -> None:
    tensors: dict[str, Tensor] = {}
    records = []
    for index, item in enumerate(items):
        fields = vars(item).items()
        tensors |= {f"{index}.{field}": value.clone() for field, value in fields if isinstance(value, Tensor)}
        records.append({"kind": type(item).__name__} | {k: v for k, v in fields if not isinstance(v, Tensor)})
    metadata = {"format_version": str(FEATURES_VERSION), "settings": json.dumps(settings), "items": json.dumps(records)}
    path.parent.mkdir(parents=True, exist_ok=True)
    # Renaming is atomic, so neither a kill nor a second writer leaves half an entry.
    with NamedTemporaryFile(dir=path.parent, suffix=".part", delete=False) as file:
        file.write(save(tensors, metadata))
    os.replace(file.name, path)
