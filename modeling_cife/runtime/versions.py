"""What a stored result depends on beside its input: the code, the libraries under it, and the precision."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

import torch

from .hardware import fastest_dtype

PACKAGE = Path(__file__).parents[1]
LIBRARIES = ("av", "pillow", "rapidocr", "silero-vad", "torch", "transformers")
PERCEIVING, EVERYTHING = ("perception/*.py", "runtime/*.py"), ("**/*.py",)


@cache
def code_version(patterns: tuple[str, ...]) -> str:
    """A digest of those of the package's files, which tells two commits of one release apart."""
    digest = hashlib.sha256(" ".join(map(version, LIBRARIES)).encode())
    for path in sorted(path for pattern in patterns for path in PACKAGE.glob(pattern)):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def precision(device: str) -> str:
    return f"{torch.device(device).type} {str(fastest_dtype(device)).removeprefix('torch.')}"
