"""The options that several commands share, and what they load."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

import torch
from datasets import Dataset
from transformers import pipeline

from .. import STARTER, TASK, CifeConfig
from ..errors import InputError
from ..hardware import best_device
from ..perception.store import DEFAULT_FOLDER
from ..training.fakeve import SPLIT_FILES, check_rows, has_videos, load_fakeve


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", help="such as cpu, cuda or mps (default: the best one found)")


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default=str(STARTER), help="a folder or Hub repository (default: the starter)")
    add_device(parser)


def add_data(parser: ArgumentParser) -> None:
    parser.add_argument("data", help="a folder in FakeVE's layout")


def add_split(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--split", default="test", choices=SPLIT_FILES, type=lambda name: "validation" if name == "val" else name
    )


def add_videos(parser: ArgumentParser) -> None:
    parser.add_argument("--videos", help="the rows' videos, named after their ids (default: DATA/videos)")
    parser.add_argument("--cache", default=DEFAULT_FOLDER, help="where what was perceived is kept (%(default)s)")
    parser.add_argument("--allow_missing_videos", action="store_true", help="take it that some rows have no video")


def device_of(arguments: Namespace) -> str:
    try:
        torch.empty(0, device=arguments.device)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"{arguments.device}: no such device on this machine") from error
    return arguments.device or best_device()


def check_model(name: str) -> str:
    if CifeConfig.get_config_dict(name)[0].get("model_type") != CifeConfig.model_type:
        raise InputError(f"{name}: not a CIFE checkpoint")
    return name


def load_pipeline(arguments: Namespace, dtype: str = "float32") -> Any:
    return pipeline(TASK, device=device_of(arguments), model=check_model(arguments.model), dtype=dtype)  # type: ignore[call-overload]


def load_split(arguments: Namespace, split: str, need_videos: bool = True, need_annotations: bool = True) -> Dataset:
    rows = load_fakeve(arguments.data, arguments.videos)[split]
    if not len(rows):
        raise InputError(f"{arguments.data}: the {split} split is empty")
    need_videos &= has_videos(arguments.data, arguments.videos) and not arguments.allow_missing_videos
    check_rows(rows, need_videos, need_annotations)
    return rows
