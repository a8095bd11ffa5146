"""`cife prepare`: perceive every video of a data set once, for training and scoring to reuse."""

from argparse import Namespace
from dataclasses import replace

from joblib import cpu_count
from tqdm import tqdm

from ..core.errors import InputError
from ..core.text import one_line
from ..data.fakeve import load_fakeve
from ..runtime import pretrained
from ..training.assembly import read_recipe
from ..training.preparation import prepare
from .loading import check_device


def run(arguments: Namespace) -> int:
    rows = [row for split in load_fakeve(arguments.data, arguments.videos).values() for row in split]
    if not (videos := [row["video"] for row in rows if row["video"]]):
        raise InputError(f"{arguments.videos or arguments.data}: no video is named after a row's id")
    perceiver = read_recipe(arguments.config)[1].perceiver
    frame_encoder = perceiver.frame_encoder or pretrained.RESNET
    perceiver = replace(
        perceiver, frame_encoder=frame_encoder, device=check_device(arguments.device), cache=arguments.cache
    )
    workers = arguments.workers or min(4, max(2, cpu_count() // 4))
    finished = tqdm(prepare(videos, perceiver, workers), "Preparing", len(videos), unit="video")
    unreadable = sorted(filter(None, finished))
    missing = [f"the row {row['video_id']!r} has no video" for row in rows if not row["video"]]
    for problem in unreadable + missing * (not arguments.allow_missing_videos):
        print(one_line(problem))
    print(
        f"{len(videos) - len(unreadable)} prepared, {len(unreadable)} unreadable, {len(missing)} missing; "
        f"kept in {arguments.cache}"
    )
    return int(bool(unreadable or (missing and not arguments.allow_missing_videos)))
