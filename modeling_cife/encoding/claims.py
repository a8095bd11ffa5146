"""A claim and its passages as the judge's tokens. Training and inference share this code."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import torch
from torch import Tensor

from ..core.labels import FAULTS, IGNORE
from ..evidence.case import Case, Question
from ..perception.observations import Observation

CLAIM_TOKENS = ("claim_ids", "claim_mask", "claim_parts")
JUDGE_INPUTS = (*CLAIM_TOKENS, "claim_clauses", "claim_quotations", "captions", "signals", "leads", "multilingual")
MAX_TOKENS = 512
NO_MARKUP = str.maketrans("[]<>", "()\u2039\u203a")  # a tokenizer reads a typed "[SEP]" or "<mask>" as its own
HEADINGS = {"speech": "Speech:", "screen": "Text on screen:", "footage": "Footage:"}


def encode_question(
    question: Question, passages: Sequence[Observation], tokenizer: Any, objects: int
) -> dict[str, Tensor]:
    """The passages come first, as an entailment model's premise does. Each is numbered by its place in `passages`."""
    premise: list[tuple[str, int]] = []
    for source, heading in HEADINGS.items():
        if own := [seen for seen in question.passages if seen.source == source]:
            texts = {seen: seen.text if question.is_multilingual else seen.in_english for seen in own}
            premise += [(heading, 0), *((texts[seen].translate(NO_MARKUP), -1 - passages.index(seen)) for seen in own)]
    if objects:
        premise += [("Objects:", 0), *[(tokenizer.mask_token, 0)] * objects]
    numbers = count(1)
    claim = [
        (
            "".join(word.text for word in run).translate(NO_MARKUP),
            [number for word, number in zip(run, numbers, strict=False) for _ in word.text],
        )
        for run in question.claim.runs
    ]
    # A piece of the claim has a part for each character, since some scripts have no space between words.
    sides = [(text, [part]) for text, part in premise or [(HEADINGS["speech"], 0)]], claim
    tokens = tokenizer(
        *([text for text, _ in side] for side in sides),
        is_split_into_words=True,
        truncation=True,
        max_length=MAX_TOKENS,
        return_offsets_mapping=True,
    )
    places = zip(tokens.sequence_ids(), tokens.word_ids(), tokens.offset_mapping, strict=True)
    parts = [0 if side is None else sides[side][piece][1][: at + 1][-1] for side, piece, (at, _) in places]
    return dict(zip(CLAIM_TOKENS, map(torch.tensor, (tokens.input_ids, tokens.attention_mask, parts)), strict=True))


def encode_claims(case: Case, tokenizer: Any, objects: int) -> dict[str, Tensor]:
    """A row for each claim. `captions` tells which passages a captioner wrote.

    For each word, `claim_clauses` has its clause from 1 up, and `claim_quotations` how well it is heard if quoted.
    `leads` has the passage that shows each of `FAULTS`, or -1.
    """
    passages = case.passages
    rows = [encode_question(question, passages, tokenizer, objects) | _words(question) for question in case.questions]
    nothing = dict.fromkeys((*CLAIM_TOKENS, "claim_clauses"), torch.zeros(1, dtype=torch.long))
    rows = rows or [nothing | {"claim_quotations": torch.ones(1)}]
    return {name: stack_padded([row[name] for row in rows], padding_of(name)) for name in rows[0]} | {
        "captions": torch.tensor([seen.is_caption for seen in passages] or [False]),
        "signals": torch.tensor(case.signals),
        "multilingual": torch.tensor(case.is_multilingual),
        "leads": torch.tensor([passages.index(case.leads[fault]) if fault in case.leads else -1 for fault in FAULTS]),
    }


def _words(question: Question) -> dict[str, Tensor]:
    matches = [
        min((found.match for found in question.quotations if word.is_in([found.span])), default=1.0)
        for word in question.claim.words
    ]
    return {"claim_clauses": 1 + torch.tensor(question.claim.clauses), "claim_quotations": torch.tensor(matches)}


def padding_of(name: str, pad_token_id: int = 0) -> int:
    paddings = {"input_ids": pad_token_id, "word_ids": -1, "token_categories": -1, "labels": IGNORE}
    return paddings.get(name, int(name == "claim_quotations"))


def stack_padded(tensors: Sequence[Tensor], padding: int = 0) -> Tensor:
    """Each is padded at the end of every dimension."""
    stacked = tensors[0].new_full((len(tensors), *map(max, zip(*(t.shape for t in tensors), strict=True))), padding)
    for index, tensor in enumerate(tensors):
        stacked[index][tuple(slice(size) for size in tensor.shape)] = tensor
    return stacked
