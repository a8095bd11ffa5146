"""Keeps what was perceived on disk: one safetensors file for each video, sense and choice of settings."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from huggingface_hub.constants import HF_ASSETS_CACHE
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ..formats import FORMAT_VERSION, check_format
from .observations import FrameFeature, Observation, Region, Shot

DEFAULT_FOLDER = str(Path(HF_ASSETS_CACHE, "modeling_cife", "prepared"))
KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Observation, Region, Shot, FrameFeature)}


class Store:
    """The entries of one video, which is known by its content and never by its name."""

    def __init__(self, folder: str | os.PathLike[str], video: str | os.PathLike[str]) -> None:
        with open(video, "rb") as file:
            self.folder = Path(folder, hashlib.file_digest(file, "sha256").hexdigest())

    def fetch(self, sense: str, settings: dict[str, Any], perceive: Callable[[], list[Any]]) -> list[Any]:
        """What is stored, or else what `perceive` finds. A damaged entry is made again."""
        key = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]
        path = self.folder / f"{sense}-{key}.safetensors"
        try:
            return _read(path)
        except (FileNotFoundError, SafetensorError):
            _write(path, items := perceive(), settings)
            return items


def _read(path: Path) -> list[Any]:
    with safe_open(path, "pt") as file:
        check_format(int(file.metadata()["format_version"]), str(path))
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
    metadata = {"format_version": str(FORMAT_VERSION), "settings": json.dumps(settings), "items": json.dumps(records)}
    path.parent.mkdir(parents=True, exist_ok=True)
    # Renaming is atomic, so neither a kill nor a second writer leaves half an entry.
    with NamedTemporaryFile(dir=path.parent, suffix=".part", delete=False) as file:
        file.write(save(tensors, metadata))
    os.replace(file.name, path)
