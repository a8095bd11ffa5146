"""From a case to the model's tensors. Training and inference share this code."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .evidence.case import Case, place, plain, quotable
from .labels import IGNORE, MAX_LABEL_TOKENS, Segment
from .perception.observations import Observation, Region
from .vocabulary import WORD, is_content_word, keywords

TOKEN_INPUTS = ("input_ids", "attention_mask", "segment_ids", "word_ids", "token_categories")
POST_INPUTS = (
    *TOKEN_INPUTS,
    *("region_features", "region_probabilities", "frame_features"),
    *("similarities", "suspicions", "familiar", "abstain"),
)
MAX_TOKENS = {"title": 208, "footage": 160, "speech": 160, "screen": 48}
MAX_QUOTE_TOKENS = 96
MAX_CHARACTERS_PER_TOKEN = 12

Row = dict[str, Any]  # tensors, and for a vision-language model the `pictures`


def encode_case(
    case: Case, tokenizer: Any, category_of: dict[str, int], num_objects: int, max_tokens: dict[str, int], in_chat: bool
) -> Row:
    """Lay out the title, the object words, the frames, the strongest finding, and then the rest of the clip.

    A post `in_chat` is left without its first and last token, which the chat template supplies.
    """
    rows = [] if in_chat else [(tokenizer.bos_token_id, Segment.MARKUP, -1, -1)]  # token, segment, word, category
    slot = tokenizer.pad_token_id if in_chat else tokenizer.mask_token_id
    word_ids: dict[str, int] = {}

    def write(text: str, segment: Segment = Segment.MARKUP, limit: int = MAX_QUOTE_TOKENS) -> None:
        text = text[: limit * MAX_CHARACTERS_PER_TOKEN]
        # Splitting special tokens keeps a typed "</s>" as text.
        tokens = tokenizer(text, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True)
        word_at = {index: match[0].lower() for match in WORD.finditer(text) for index in range(*match.span())}
        for token, (_, end) in list(zip(tokens.input_ids, tokens.offset_mapping, strict=True))[:limit]:
            word = word_at.get(end - 1, "")
            if segment != Segment.MARKUP and is_content_word(word):
                rows.append((token, segment, word_ids.setdefault(word, len(word_ids)), category_of.get(word, -1)))
            else:
                rows.append((token, segment, -1, -1))

    def quote(lead_in: str, text: str, segment: Segment, limit: int = MAX_QUOTE_TOKENS) -> None:
        write(f'{lead_in}: "')
        write(text, segment, limit)
        write('"')

    claim, rest = case.claim
    quote("Title", claim, Segment.TITLE, min(MAX_QUOTE_TOKENS, max_tokens["title"]))
    write(f" {rest}".rstrip(), Segment.TITLE, max_tokens["title"] - sum(row[1] == Segment.TITLE for row in rows))

    regions = _one_per_class(case.clip.regions)[:num_objects]
    named = dict.fromkeys(category_of[word] for word in keywords(case.clip.description) if word in category_of)
    slots = ([-1] * len(regions) + list(named))[:num_objects]
    rows += [(slot, Segment.OBJECTS, -1, category) for category in slots]
    rows += [(slot, Segment.FRAMES, -1, -1)] * len(case.clip.frames)

    lead = case.evidence[:1]
    for finding in lead:
        quote(f"\nThe {place(finding)}", quotable(finding.text), Segment[finding.source.upper()])
    for segment, observations in (
        (Segment.FOOTAGE, case.clip.footage),
        (Segment.SPEECH, case.clip.speech),
        (Segment.SCREEN, case.clip.screen),
    ):
        limit = max_tokens[segment.name.lower()]
        if limit and (text := _join([seen for seen in observations if seen not in lead])):
            write(f"\n{segment.name.title()}:")
            write(f" {text}", segment, limit)
    rows += [] if in_chat else [(tokenizer.eos_token_id, Segment.MARKUP, -1, -1)]

    input_ids, segment_ids, words, categories = torch.tensor(rows).T
    return {
        "input_ids": input_ids,
        "attention_mask": torch.ones_like(input_ids),
        "segment_ids": segment_ids,
        "word_ids": words,
        "token_categories": categories,
        "region_features": _stack([region.feature for region in regions]),
        "region_probabilities": _stack([region.probabilities for region in regions]),
        "frame_features": _stack([frame.feature for frame in case.clip.frames]),
        "similarities": torch.tensor(case.similarities),
        "suspicions": torch.tensor(case.suspicions),
        "familiar": torch.tensor(case.familiar),
        "abstain": torch.tensor(-1 if case.abstain is None else int(case.abstain)),
    }


def encode_explanation(text: str, tokenizer: Any) -> Tensor:
    return torch.tensor(
        tokenizer(text, truncation=True, max_length=MAX_LABEL_TOKENS, split_special_tokens=True).input_ids
    )


def padding_of(name: str, pad_token_id: int = 0) -> int:
    return {"input_ids": pad_token_id, "word_ids": -1, "token_categories": -1, "labels": IGNORE}.get(name, 0)


def collate(rows: Sequence[Row], pad_token_id: int, side: str = "right") -> dict[str, Tensor]:
    """Pad the posts' tokens on that `side`. A post with no regions or frames gets rows of zeros."""
    batch = {}
    for name in rows[0]:
        values = [row[name] for row in rows]
        if name.startswith(("region_", "frame_")):
            width = max(value.shape[1] for value in values)
            values = [value.reshape(len(value), width) for value in values]
        padding = padding_of(name, pad_token_id), side if name in TOKEN_INPUTS else "right"
        batch[name] = pad_sequence(values, True, *padding) if values[0].ndim else torch.stack(values)
    return batch


def _one_per_class(regions: list[Region]) -> list[Region]:
    best: dict[int, Region] = {}
    for region in sorted(regions, key=lambda region: region.confidence, reverse=True):
        best.setdefault(int(region.probabilities.argmax()), region)
    return list(best.values())


def _join(observations: list[Observation]) -> str:
    return plain(" ".join(dict.fromkeys(seen.text for seen in observations)))


def _stack(vectors: list[Tensor]) -> Tensor:
    return torch.stack(vectors) if vectors else torch.zeros(0, 0)
