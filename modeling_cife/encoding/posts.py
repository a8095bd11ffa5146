"""From a case to the model's tensors. Training and inference share this code."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..evidence.case import Case, place, quotable
from ..evidence.text import plain
from ..labels import IGNORE, MAX_LABEL_TOKENS, Segment
from ..perception.observations import Region
from ..vocabulary import WORD, is_content_word, keywords
from .claims import JUDGE_INPUTS, stack_padded

TOKEN_INPUTS = ("input_ids", "attention_mask", "segment_ids", "word_ids", "token_categories", "choice_ids")
POST_INPUTS = (
    *TOKEN_INPUTS,
    *("region_features", "region_probabilities", "frame_features"),
    *JUDGE_INPUTS,
    *("similarities", "annotated", "abstain"),
)
MAX_TOKENS = {"title": 208, "footage": 160, "speech": 160, "screen": 48}
MAX_QUOTE_TOKENS = 96
MAX_CHARACTERS_PER_TOKEN = 12

Row = dict[str, Any]  # tensors, and for a vision-language model the `pictures`


def claim_choice(index: Any) -> Any:
    return 1 + 2 * index


def passage_choice(index: Any) -> Any:
    return 2 + 2 * index


def encode_case(
    case: Case, tokenizer: Any, category_of: dict[str, int], num_objects: int, max_tokens: dict[str, int], in_chat: bool
) -> Row:
    """Lay out the title, the object words, the frames, the strongest finding, and then the rest of the clip.

    Which claim and which passage are quoted is known only once the judge has read them, so all are laid out. A token
    whose `choice_ids` is positive stays only if that choice is made, and if it is negative, only if it is not.

    A post `in_chat` is left without its first and last token, which the chat template supplies.
    """
    rows = (
        [] if in_chat else [(tokenizer.bos_token_id, Segment.MARKUP, -1, -1, 0)]
    )  # token, segment, word, category, choice
    slot = tokenizer.pad_token_id if in_chat else tokenizer.mask_token_id
    word_ids: dict[str, int] = {}

    def write(text: str, segment: Segment = Segment.MARKUP, limit: int = MAX_QUOTE_TOKENS, choice: int = 0) -> int:
        """It returns how many more tokens the limit allows."""
        text = text[: limit * MAX_CHARACTERS_PER_TOKEN]
        # Splitting special tokens keeps a typed "</s>" as text.
        tokens = tokenizer(text, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True)
        word_at = {index: match[0].lower() for match in WORD.finditer(text) for index in range(*match.span())}
        for token, (_, end) in list(zip(tokens.input_ids, tokens.offset_mapping, strict=True))[:limit]:
            word = word_at.get(end - 1, "")
            if segment != Segment.MARKUP and is_content_word(word):
                rows.append(
                    (token, segment, word_ids.setdefault(word, len(word_ids)), category_of.get(word, -1), choice)
                )
            else:
                rows.append((token, segment, -1, -1, choice))
        return max(0, limit - len(tokens.input_ids))

    def quote(lead_in: str, text: str, segment: Segment, limit: int = MAX_QUOTE_TOKENS, choice: int = 0) -> int:
        write(f'{lead_in}: "', choice=choice)
        room = write(text, segment, limit, choice)
        write('"', choice=choice)
        return room

    def write_all(texts: dict[str, int], segment: Segment, room: int) -> None:
        for text, choice in texts.items():
            if not (room := write(f" {text}", segment, room, -choice) if text else room):
                return

    claims = [(quotable(case.title[slice(*q.claim.span)]), claim_choice(i)) for i, q in enumerate(case.questions)]
    limit, (opening, rest) = min(MAX_QUOTE_TOKENS, max_tokens["title"]), case.claim
    room = min(quote("Title", text, Segment.TITLE, limit, choice) for text, choice in claims or [(opening, 0)])
    write_all(dict(claims) or {rest: 0}, Segment.TITLE, max_tokens["title"] - limit + room)

    regions = _one_per_class(case.clip.regions)[:num_objects]
    named = dict.fromkeys(category_of[word] for word in keywords(case.clip.description) if word in category_of)
    slots = ([-1] * len(regions) + list(named))[:num_objects]
    rows += [(slot, Segment.OBJECTS, -1, category, 0) for category in slots]
    rows += [(slot, Segment.FRAMES, -1, -1, 0)] * len(case.clip.frames)

    choice_of = {seen: passage_choice(index) for index, seen in enumerate(case.passages)}
    choice_of = choice_of or dict.fromkeys(case.evidence[:1], 0)
    for seen, choice in choice_of.items():
        quote(f"\nThe {place(seen)}", quotable(seen.text), Segment[seen.source.upper()], choice=choice)
    for segment in (Segment.FOOTAGE, Segment.SPEECH, Segment.SCREEN):
        limit, observations = max_tokens[segment.name.lower()], getattr(case.clip, segment.name.lower())
        others = {plain(seen.text): choice_of.get(seen, 0) for seen in observations if choice_of.get(seen) != 0}
        if limit and others:
            # The heading goes with its passage, if that is the only one.
            write(f"\n{segment.name.title()}:", choice=-sum(others.values()) * (len(others) == 1))
            write_all(others, segment, limit)
    rows += [] if in_chat else [(tokenizer.eos_token_id, Segment.MARKUP, -1, -1, 0)]

    input_ids, segment_ids, words, categories, choices = torch.tensor(rows).T
    return {
        "input_ids": input_ids,
        "attention_mask": torch.ones_like(input_ids),
        "segment_ids": segment_ids,
        "word_ids": words,
        "token_categories": categories,
        "choice_ids": choices,
        "region_features": _stack([region.feature for region in regions]),
        "region_probabilities": _stack([region.probabilities for region in regions]),
        "frame_features": _stack([frame.feature for frame in case.clip.frames]),
        "similarities": torch.tensor(case.similarities),
        "annotated": torch.tensor(case.annotated),
        "abstain": torch.tensor(-1 if case.abstain is None else int(case.abstain)),
    }


def encode_explanation(text: str, tokenizer: Any) -> Tensor:
    return torch.tensor(
        tokenizer(text, truncation=True, max_length=MAX_LABEL_TOKENS, split_special_tokens=True).input_ids
    )


def padding_of(name: str, pad_token_id: int = 0) -> int:
    return {"input_ids": pad_token_id, "word_ids": -1, "token_categories": -1, "labels": IGNORE}.get(name, 0)


def collate(rows: Sequence[Row], pad_token_id: int, side: str = "right") -> dict[str, Tensor]:
    """Pad the posts' tokens on that `side`. A post with no regions, frames or claims gets rows of zeros."""
    batch = {}
    for name in rows[0]:
        values = [row[name] for row in rows]
        padding = padding_of(name, pad_token_id)
        batch[name] = (
            pad_sequence(values, True, padding, side) if name in TOKEN_INPUTS else stack_padded(values, padding)
        )
    return batch


def _one_per_class(regions: list[Region]) -> list[Region]:
    best: dict[int, Region] = {}
    for region in sorted(regions, key=lambda region: region.confidence, reverse=True):
        best.setdefault(int(region.probabilities.argmax()), region)
    return list(best.values())


def _stack(vectors: list[Tensor]) -> Tensor:
    return torch.stack(vectors) if vectors else torch.zeros(0, 0)
