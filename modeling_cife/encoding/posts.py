"""From a case to the model's tensors. Training and inference share this code."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from ..core.labels import MAX_LABEL_TOKENS, Part, Segment
from ..core.text import plain
from ..evidence.case import Case, place, quotable
from ..evidence.vocabulary import WORD, is_content_word, keywords
from ..perception.observations import Region
from .briefs import MAX_QUOTE_TOKENS, every_brief, given_brief, option, quoted
from .claims import JUDGE_INPUTS

TOKEN_INPUTS = ("input_ids", "attention_mask", "segment_ids", "word_ids", "token_categories", "choice_ids")
POST_INPUTS = (
    *TOKEN_INPUTS,
    *("region_features", "region_probabilities", "frame_features"),
    *JUDGE_INPUTS,
    *("similarities", "annotated", "abstain", "foreign"),
)
MAX_TOKENS = {"title": 208, "footage": 160, "speech": 160, "screen": 48}
MAX_CHARACTERS_PER_TOKEN, MAX_FOREIGN_TOKENS = 12, 2000
CONTEXT = option(Part.CONTEXT, 0)  # never chosen

Row = dict[str, Any]  # tensors, and for a vision-language model the `pictures`


def encode_case(
    case: Case,
    tokenizer: Any,
    category_of: dict[str, int],
    num_objects: int,
    max_tokens: dict[str, int],
    in_chat: bool,
    is_foreign: bool = False,
) -> Row:
    """Lay out the title, the object words, the frames, and then the findings or else the clip.

    What is found is known only once the judge has read the post, so every option is laid out. A token whose
    `choice_ids` is positive stays only if that option is chosen. If it is negative, it is part of the rest of the clip,
    and stays only in a post that is read whole, if that option is not chosen.

    A post `in_chat` is left without its first and last token, which the chat template supplies. If it
    `is_foreign`, the decoder will not read its quotations, so they are left whole however many tokens they take.
    """
    writer = _Writer(tokenizer, category_of, MAX_FOREIGN_TOKENS if is_foreign else 0)
    writer.add([] if in_chat else [tokenizer.bos_token_id], Segment.MARKUP)
    claims = {
        option(Part.CLAIM, place): quotable(case.title[slice(*question.claim.span)])
        for place, question in enumerate(case.questions)
    }
    limit, (opening, rest) = min(MAX_QUOTE_TOKENS, max_tokens["title"]), case.claim
    room = min(writer.quote("Title", text, Segment.TITLE, limit, own) for own, text in (claims or {0: opening}).items())
    if not case.brief:
        others = {text: own for own, text in claims.items()} or {rest: CONTEXT}
        writer.write_rest(others, Segment.TITLE, max_tokens["title"] - limit + room)

    regions, slot = case.clip.objects[:num_objects], tokenizer.pad_token_id if in_chat else tokenizer.mask_token_id
    named = dict.fromkeys(category_of[word] for word in keywords(case.clip.description) if word in category_of)
    for category in ([-1] * len(regions) + list(named))[:num_objects]:
        writer.add([slot], Segment.OBJECTS, category)
    writer.add([slot] * len(case.clip.frames), Segment.FRAMES)

    if not case.annotated:
        for segment, texts in given_brief(case.brief, case.evidence) if case.brief else every_brief(case):
            writer.write_run(texts, segment)
    if not case.brief:
        _write_clip(writer, case, max_tokens)
    writer.add([] if in_chat else [tokenizer.eos_token_id], Segment.MARKUP)

    input_ids, segment_ids, words, categories, choices = torch.tensor(writer.rows).T
    return {
        "input_ids": input_ids,
        "attention_mask": torch.ones_like(input_ids),
        "segment_ids": segment_ids,
        "word_ids": words,
        "token_categories": categories,
        "choice_ids": choices,
        **encode_regions(regions),
        "frame_features": _stack([frame.feature for frame in case.clip.frames]),
        "similarities": torch.tensor(case.similarities),
        "annotated": torch.tensor(case.annotated),
        "abstain": torch.tensor(-1 if case.abstain is None else int(case.abstain)),
        "foreign": torch.tensor(is_foreign),
    }


def _write_clip(writer: "_Writer", case: Case, max_tokens: dict[str, int]) -> None:
    choice_of = {seen: option(Part.PASSAGE, place) for place, seen in enumerate(case.passages)}
    choice_of = choice_of or dict.fromkeys(case.evidence[:1], 0)
    for seen, choice in choice_of.items():
        writer.quote(f"\nThe {place(seen)}", quoted(seen), Segment[seen.source.upper()], choice=choice)
    for segment in (Segment.FOOTAGE, Segment.SPEECH, Segment.SCREEN):
        limit, observations = max_tokens[segment.name.lower()], getattr(case.clip, segment.name.lower())
        others = {plain(seen.text): choice_of.get(seen, CONTEXT) for seen in observations if choice_of.get(seen) != 0}
        if limit and others:
            # The heading goes with its passage, if that is the only one.
            writer.write(f"\n{segment.name.title()}:", choice=-(sum(others.values()) if len(others) == 1 else CONTEXT))
            writer.write_rest(others, segment, limit)


@dataclass
class _Writer:
    tokenizer: Any
    category_of: dict[str, int]
    least_limit: int = 0
    rows: list[tuple[int, int, int, int, int]] = field(default_factory=list)  # token, segment, word, category, choice
    word_ids: dict[str, int] = field(default_factory=dict)

    def add(self, tokens: list[int], segment: Segment, category: int = -1) -> None:
        self.rows += [(token, segment, -1, category, 0) for token in tokens]

    def write_run(self, texts: list[tuple[str, int]], segment: Segment, limit: int = MAX_QUOTE_TOKENS) -> int:
        """Texts with their choices. It returns how many more tokens the limit allows."""
        text, ends = "".join(own for own, _ in texts), list(accumulate(len(own) for own, _ in texts))
        limit = max(limit, self.least_limit * (texts[0][1] >= 0))
        text = text[: limit * MAX_CHARACTERS_PER_TOKEN]
        # Splitting special tokens keeps a typed "</s>" as text.
        tokens = self.tokenizer(text, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True)
        word_at = {index: match[0].lower() for match in WORD.finditer(text) for index in range(*match.span())}
        for token, (start, end) in list(zip(tokens.input_ids, tokens.offset_mapping, strict=True))[:limit]:
            word, choice = word_at.get(end - 1, ""), texts[min(bisect_right(ends, start), len(texts) - 1)][1]
            is_linked = segment != Segment.MARKUP and is_content_word(word)
            number = self.word_ids.setdefault(word, len(self.word_ids)) if is_linked else -1
            self.rows.append((token, segment, number, self.category_of.get(word, -1) if is_linked else -1, choice))
        return max(0, limit - len(tokens.input_ids))

    def write(
        self, text: str, segment: Segment = Segment.MARKUP, limit: int = MAX_QUOTE_TOKENS, choice: int = 0
    ) -> int:
        return self.write_run([(text, choice)], segment, limit)

    def quote(self, lead_in: str, text: str, segment: Segment, limit: int = MAX_QUOTE_TOKENS, choice: int = 0) -> int:
        self.write(f'{lead_in}: "', choice=choice)
        room = self.write(text, segment, limit, choice)
        self.write('"', choice=choice)
        return room

    def write_rest(self, texts: dict[str, int], segment: Segment, room: int) -> None:
        for text, choice in texts.items():
            if not (room := self.write(f" {text}", segment, room, -choice) if text else room):
                return


def encode_regions(regions: Sequence[Region]) -> dict[str, Tensor]:
    return {
        "region_features": _stack([region.feature for region in regions]),
        "region_probabilities": _stack([region.probabilities for region in regions]),
    }


def encode_explanation(text: str, tokenizer: Any) -> Tensor:
    return torch.tensor(
        tokenizer(text, truncation=True, max_length=MAX_LABEL_TOKENS, split_special_tokens=True).input_ids
    )


def truncated(row: Row, length: int) -> Row:
    """The rest of the clip comes last, and so goes first. The closing token stays."""
    cut = {name: row[name] for name in (*TOKEN_INPUTS, "labels") if len(row.get(name, ())) > length}
    return row | {name: torch.cat([tokens[: length - 1], tokens[-1:]]) for name, tokens in cut.items()}


def _stack(vectors: list[Tensor]) -> Tensor:
    return torch.stack(vectors) if vectors else torch.zeros(0, 0)
