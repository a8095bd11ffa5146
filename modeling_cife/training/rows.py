"""From labelled rows to the tensors that the Trainer reads."""

import random
from collections import Counter

import torch
from datasets import Dataset
from torch import Tensor
from tqdm.auto import tqdm

from ..errors import InputError
from ..evidence.case import Case, plain
from ..labels import IGNORE, Reason, Verdict
from ..perception.observations import Clip
from ..processing_cife import CifeProcessor
from ..vocabulary import style_words
from .counterfactuals import packaged_posts
from .examples import Example, constructed
from .fakeve import row_post

UNSURE_SHARE = 0.25
MIN_KIND_SHARE = 0.1


def observe_rows(rows: Dataset, processor: CifeProcessor) -> list[Clip]:
    posts = [row_post(row) for row in rows]
    return [processor.observe(post) if post else Clip() for post in tqdm(posts, desc="Reading posts")]


def learn_kinds(clips: list[Clip], processor: CifeProcessor) -> None:
    """Tell the processor which kinds of post the labelled rows are, so that the reader is heard on no others."""
    captions = [post.clip.description for post in packaged_posts()]
    processor.summary_words = style_words([clip.description for clip in clips], captions)
    kinds = Counter(map(processor.kind, clips))
    processor.familiar_kinds = sorted(kind for kind, count in kinds.items() if count >= MIN_KIND_SHARE * len(clips))


def label_rows(rows: Dataset, clips: list[Clip], processor: CifeProcessor) -> list[Example]:
    """A fake is explained by its annotation. An honest post is explained by quoting what best supports its title.

    FakeVE has no honest posts, and other corpora's notes on them often accuse them all the same.
    """
    rng, examples = random.Random(0), []
    for row, clip in zip(tqdm(rows, desc="Finding evidence"), clips, strict=True):
        post = row_post(row)
        case = processor.examine(post, clip, labelled=True) if post else Case(row["title"], clip, familiar=True)
        if row["aspect"] is None:
            verdict = Verdict.UNSURE if rng.random() < UNSURE_SHARE or not case.evidence else Verdict.CONSISTENT
            examples.append(Example(case, verdict, Reason.NONE, constructed(case, verdict).explanation, annotated=True))
        elif row["annotation"]:
            examples.append(
                Example(case, Verdict.MISLEADING, Reason[row["aspect"]], plain(row["annotation"]), annotated=True)
            )
        else:
            raise InputError(f"the fake {row['video_id']!r} has no annotation to learn from")
    return examples


def encode_examples(
    examples: list[Example], processor: CifeProcessor, in_dictionary: bool = False
) -> list[dict[str, Tensor]]:
    """With `in_dictionary`, the fakes are C's entries in order, and each is told which is its own."""
    rows, entries = [], 0
    for example in examples:
        is_fake = example.verdict == Verdict.MISLEADING
        answer = {
            "conditions": [example.verdict, example.reason],
            "class_labels": (1 + example.reason if is_fake else 0) if example.annotated else IGNORE,
            "own_rows": entries if in_dictionary and is_fake else -1,
        }
        entries += is_fake
        rows.append(
            processor.encode(example.case, example.explanation) | {k: torch.tensor(v) for k, v in answer.items()}
        )
    return rows
