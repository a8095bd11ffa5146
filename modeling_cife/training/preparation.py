"""Perceives many videos into the cache, in parallel."""

from collections.abc import Iterator, Sequence

from joblib import Parallel, delayed
from transformers.utils import logging

from ..core.errors import InputError, ModelError
from ..perception.perceiver import Perceiver


def prepare(videos: Sequence[str], perceiver: Perceiver, workers: int) -> Iterator[str | None]:
    """For each video as it finishes, `None` or why it could not be read. The workers share the cores between them."""
    parallel = Parallel(n_jobs=max(1, min(workers, len(videos))), batch_size=1, return_as="generator_unordered")
    return parallel(delayed(_prepare_one)(video, perceiver) for video in videos)


def _prepare_one(video: str, perceiver: Perceiver) -> str | None:
    logging.disable_progress_bar()  # each worker's bars would break up the one bar of the whole job
    try:
        perceiver(video)
    except ModelError:
        raise
    except InputError as error:
        return str(error)
    except Exception as error:  # one odd file must not stop the rest
        return f"{video}: {type(error).__name__}: {error}"
    return None
