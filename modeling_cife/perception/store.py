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

import torch
from huggingface_hub.constants import HF_ASSETS_CACHE
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ..core.errors import InputError
from ..core.formats import FEATURES_VERSION, check_format
from ..runtime.versions import PERCEIVING, code_version, precision
from .observations import Damage, FrameFeature, Glimpse, Observation, Picture, Region, Shot

PREPARED_FOLDER = str(Path(HF_ASSETS_CACHE, "modeling_cife", "prepared"))
RECENT_FOLDER = str(Path(HF_ASSETS_CACHE, "modeling_cife", "recent"))
CHECKSUM = "sha256"
LIMIT_VARIABLE, DEFAULT_MEGABYTES = "CIFE_CACHE_MB", 500
KINDS: dict[str, Any] = {
    kind.__name__: kind for kind in (Observation, Region, Shot, FrameFeature, Picture, Damage, Glimpse)
}


class Store:
    """The entries of one video, which is known by its content and never by its name. Nothing is evicted."""

    def __init__(self, folder: str | os.PathLike[str], video: str | os.PathLike[str]) -> None:
        self.folder = Path(folder, sha256(video))

    def fetch(self, sense: str, settings: dict[str, Any], perceive: Callable[[], list[Any]]) -> list[Any]:
        """What is stored, or else what `perceive` finds. A damaged entry is made again."""
        path = self._path(sense, settings)
        if (stored := _read(path)) is not None:
            return stored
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

    def __init__(
        self, folder: str | os.PathLike[str], video: str | os.PathLike[str], limit: float, device: str
    ) -> None:
        super().__init__(folder, video)
        self.limit, self.device, self.grew = limit, device, False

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
        """What other code or another precision perceived is perceived again, since nobody chose to keep it."""
        return super()._path(sense, settings | {"code": code_version(PERCEIVING), "precision": precision(self.device)})


def open_store(folder: str | None, video: str | os.PathLike[str], device: str = "cpu") -> Store | None:
    """Only the folder of recent videos is bounded. Any other holds features that someone prepared."""
    if folder != RECENT_FOLDER:
        return Store(folder, video) if folder else None
    try:
        megabytes = float(os.environ.get(LIMIT_VARIABLE) or DEFAULT_MEGABYTES)
    except ValueError as error:
        raise InputError(f"{LIMIT_VARIABLE} must be a number of megabytes") from error
    return RecentStore(RECENT_FOLDER, video, megabytes * 1024**2, device) if megabytes > 0 else None


def sha256(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read(path: Path) -> list[Any] | None:
    """`None` if it is missing or damaged. Version 1 has no checksum, so only damage to its form shows."""
    try:
        with safe_open(path, "pt") as file:
            metadata, tensors = file.metadata(), {key: file.get_tensor(key).clone() for key in file.offset_keys()}
        version, checksum = int(metadata["format_version"]), metadata.pop(CHECKSUM, None)
        if checksum != _checksum(metadata, tensors) and (checksum or version == FEATURES_VERSION):
            return None
        check_format(version, FEATURES_VERSION, str(path))
        records = json.loads(metadata["items"])
        for key, tensor in tensors.items():
            index, field = key.split(".")
            records[int(index)][field] = tensor
        return [
            KINDS[record.pop("kind")](**{k: tuple(v) if isinstance(v, list) else v for k, v in record.items()})
            for record in records
        ]
    except InputError:
        raise
    except (OSError, SafetensorError, ValueError, LookupError, TypeError, RuntimeError):
        return None


def _checksum(metadata: dict[str, str], tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for key, tensor in sorted(tensors.items()):
        digest.update(f"{key} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def _write(path: Path, items: list[Any], settings: dict[str, Any]) -> None:
    tensors: dict[str, Tensor] = {}
    records = []
    for index, item in enumerate(items):
        fields = vars(item).items()
        tensors |= {f"{index}.{field}": value.clone() for field, value in fields if isinstance(value, Tensor)}
        records.append({"kind": type(item).__name__} | {k: v for k, v in fields if not isinstance(v, Tensor)})
    metadata = {"format_version": str(FEATURES_VERSION), "settings": json.dumps(settings), "items": json.dumps(records)}
    metadata[CHECKSUM] = _checksum(metadata, tensors)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Renaming is atomic, so neither a kill nor a second writer leaves half an entry.
    with NamedTemporaryFile(dir=path.parent, suffix=".part", delete=False) as file:
        file.write(save(tensors, metadata))
    os.replace(file.name, path)
