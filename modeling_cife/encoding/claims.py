"""A claim and its passages as the judge's tokens. Training and inference share this code."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..evidence.case import Case, Question
from ..labels import FAULTS
from ..perception.observations import Observation

CLAIM_TOKENS = ("claim_ids", "claim_mask", "claim_parts")
JUDGE_INPUTS = (*CLAIM_TOKENS, "claim_quotations", "captions", "signals", "leads")
MAX_TOKENS = 512
NO_MARKUP = str.maketrans("[]", "()")  # DeBERTa reads a typed "[SEP]" as its own
HEADINGS = {"speech": "Speech:", "screen": "Text on screen:", "footage": "Footage:"}


def encode_question(question: Question, passages: Sequence[Observation], tokenizer: Any) -> dict[str, Tensor]:
    """The passages come first, as an entailment model's premise does. Each is numbered by its place in `passages`."""
    premise: list[tuple[str, int]] = []
    for source, heading in HEADINGS.items():
        if own := [seen for seen in question.passages if seen.source == source]:
            premise += [(heading, 0), *((seen.text, -1 - passages.index(seen)) for seen in own)]
    sides = premise or [(HEADINGS["speech"], 0)], [(w.text, 1 + place) for place, w in enumerate(question.claim.words)]
    tokens = tokenizer(
        *([text.translate(NO_MARKUP) for text, _ in side] for side in sides),
        is_split_into_words=True,
        truncation=True,
        max_length=MAX_TOKENS,
    )
    places = zip(tokens.sequence_ids(), tokens.word_ids(), strict=True)
    return {
        "claim_ids": torch.tensor(tokens.input_ids),
        "claim_mask": torch.tensor(tokens.attention_mask),
        "claim_parts": torch.tensor([0 if side is None else sides[side][piece][1] for side, piece in places]),
    }


def encode_claims(case: Case, tokenizer: Any) -> dict[str, Tensor]:
    """A row for each claim. `captions` tells which passages a captioner wrote.

    `leads` has the passage that shows each of `FAULTS`, or -1.
    """
    passages = case.passages
    rows = [
        encode_question(question, passages, tokenizer)
        | {"claim_quotations": torch.tensor(min((found.match for found in question.quotations), default=1.0))}
        for question in case.questions
    ]
    nothing = {name: torch.zeros(1, dtype=torch.long) for name in CLAIM_TOKENS} | {"claim_quotations": torch.ones(())}
    return {name: stack_padded([row[name] for row in rows or [nothing]]) for name in nothing} | {
        "captions": torch.tensor([seen.source == "footage" and seen.start is not None for seen in passages] or [False]),
        "signals": torch.tensor(case.signals),
        "leads": torch.tensor([passages.index(case.leads[fault]) if fault in case.leads else -1 for fault in FAULTS]),
    }


def stack_padded(tensors: Sequence[Tensor], padding: int = 0) -> Tensor:
    """Each is padded at the end of every dimension."""
    stacked = tensors[0].new_full((len(tensors), *map(max, zip(*(t.shape for t in tensors), strict=True))), padding)
    for index, tensor in enumerate(tensors):
        stacked[index][tuple(slice(size) for size in tensor.shape)] = tensor
    return stacked
