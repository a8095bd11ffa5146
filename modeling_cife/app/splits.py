"""Loads the split of a data set that a command's options name."""

from argparse import Namespace

from datasets import Dataset

from ..core.errors import InputError
from ..data.fakeve import check_rows, has_videos, load_fakeve


def load_split(arguments: Namespace, split: str, need_videos: bool = True, need_annotations: bool = True) -> Dataset:
    rows = load_fakeve(arguments.data, arguments.videos)[split]
    if not len(rows):
        raise InputError(f"{arguments.data}: the {split} split is empty")
    need_videos &= has_videos(arguments.data, arguments.videos) and not arguments.allow_missing_videos
    check_rows(rows, need_videos, need_annotations)
    return rows
