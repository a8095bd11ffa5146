"""The version of everything that users store: checkpoints, dictionaries and prepared features."""

from .errors import InputError

FORMAT_VERSION = 1


def check_format(version: int, what: str) -> None:
    if version > FORMAT_VERSION:
        raise InputError(f"{what} has format version {version}, and this release reads up to {FORMAT_VERSION}")
