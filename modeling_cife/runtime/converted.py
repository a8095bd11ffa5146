"""Keeps a model's 8-bit weights on disk, so that they are mapped and not made again at every start."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub.constants import HF_HOME
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

FOLDER = Path(HF_HOME, "modeling_cife", "converted")
VERSION = 2  # of the conversion


def converted(name: str, convert: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
    """`name` must pin the weights. A damaged file is made again, and failing to keep one is no error."""
    path = FOLDER / f"{hashlib.sha256(f'{name} {VERSION}'.encode()).hexdigest()[:16]}.safetensors"
    with suppress(OSError, SafetensorError):
        return load_file(path)
    weights = convert()
    with suppress(OSError, SafetensorError):
        FOLDER.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=FOLDER) as folder:
            save_file(weights, part := Path(folder, path.name))
            with part.open("r+b") as file:
                os.fsync(file.fileno())
            part.replace(path)
        return load_file(path)
    return weights
