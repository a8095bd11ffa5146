"""The parts of the package whose libraries are installed only on request."""

from collections.abc import Iterator
from contextlib import contextmanager

from .errors import InputError


class MissingExtraError(InputError, ImportError):
    """It names the extra to install."""


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the imports of that extra's libraries."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(f'this needs {error.name}: pip install "modeling-cife[{extra}]"') from error
