"""From labelled rows to the tensors that the Trainer reads."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import torch
from accelerate.utils import gather_object
from datasets import Dataset
from torch import distributed
from tqdm.auto import tqdm, trange

from ..core.labels import IGNORE, Point, Reason, Verdict
from ..data.examples import Example, constructed
from ..data.fakeve import row_explanation, row_post
from ..encoding.posts import Row
from ..perception.observations import Clip
from ..pipeline_cife import CifePipeline
from ..processing_cife import CifeProcessor

UNSURE_SHARE = 0.25


def observe_rows(rows: Iterable[dict[str, Any]], processor: CifeProcessor) -> list[Clip]:
    """Several processes share the work, and exchange it in small rounds so that none waits long enough to time out."""
    posts, clips = [row_post(row) for row in rows], list[Clip]()
    is_shared = distributed.is_available() and distributed.is_initialized()
    rank, processes = (distributed.get_rank(), distributed.get_world_size()) if is_shared else (0, 1)
    for start in trange(0, len(posts), processes, desc="Reading posts", unit_scale=processes, disable=rank > 0):
        own = [processor.observe(post) if post else Clip() for post in posts[start + rank : start + rank + 1]]
        clips += gather_object(own) if is_shared else own
    return clips


def explain_rows(rows: Sequence[dict[str, Any]], explain: CifePipeline, batch_size: int) -> dict[str, dict[str, Any]]:
    """Each row's result by its id, in the rows' order. A batch holds rows of like length."""
    results: dict[str, dict[str, Any]] = {row["video_id"]: {} for row in rows}
    clips = zip(rows, observe_rows(rows, explain.processor), strict=True)
    pending = sorted(clips, key=lambda pair: len(pair[1].transcript))
    for start in trange(0, len(rows), batch_size, desc="Explaining"):
        batch = pending[start : start + batch_size]
        cases = [explain.processor.examine(row["title"], clip) for row, clip in batch]
        results |= zip((row["video_id"] for row, _ in batch), explain.explain_cases(cases), strict=True)
    return results


def label_rows(rows: Dataset, clips: list[Clip], processor: CifeProcessor) -> list[Example]:
    """A fake is explained by its annotation. An honest post is explained by quoting what best supports its title.

    FakeVE has no honest posts, and other corpora's notes on them often accuse them all the same.
    """
    rng, examples = random.Random(0), []
    for row, clip in zip(tqdm(rows, desc="Finding evidence"), clips, strict=True):
        case = processor.examine(row["title"], clip, labelled=True)
        if row["aspect"] is None:
            point = Point.NOTHING if not case.evidence else Point.MISSING if rng.random() < UNSURE_SHARE else Point.FITS
            examples.append(replace(constructed(case, point), case=case, row_id=row["video_id"]))
        else:
            reason = Reason[row["aspect"]]
            examples.append(Example(case, Verdict.MISLEADING, reason, row_explanation(row), row["video_id"]))
    return examples


def encode_examples(examples: list[Example], processor: CifeProcessor, entries: Iterable[str] = ()) -> list[Row]:
    """`entries` are the ids of the aspect dictionary's rows, in order, so that each is told which is its own."""
    rows = []
    place_of: dict[str | None, int] = {row_id: place for place, row_id in enumerate(entries)}
    for example in examples:
        label = 1 + example.reason if example.verdict == Verdict.MISLEADING else 0
        answer = {
            "conditions": [example.verdict, example.reason],
            "classes": IGNORE if example.row_id is None else label,
            "own_rows": place_of.get(example.row_id, -1),
        }
        rows.append(
            processor.encode(example.case, example.explanation) | {k: torch.tensor(v) for k, v in answer.items()}
        )
    return rows
