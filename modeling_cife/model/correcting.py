"""Puts the decoder's corrections of the wrong words to the judge, so that only those that it accepts are told."""

import re
from dataclasses import replace

import torch
from torch import Tensor

from ..configuration_cife import CifeConfig
from ..core.labels import Finding, Part, Segment
from ..encoding.briefs import INSTEAD_TOKENS, option, word_option
from ..encoding.claims import CLAIM_TOKENS, NO_MARKUP
from ..evidence.echoes import NEGATION
from ..runtime.pretrained import load_preprocessor, load_tokenizer
from .briefing import Choice
from .judge import Judge
from .reading import replace_words
from .verdict import find

CANDIDATES = 3
POSSESSIVE = "'s"


def corrected(
    config: CifeConfig, judge: Judge, choice: Choice, post: dict[str, Tensor], findings: Tensor, candidates: list[str]
) -> Choice:
    """`post` is one row, with its `objects`, and `findings` (C,) are those on its claims."""
    (claim, words), tokenizer = choice.runs[Part.WRONG], load_tokenizer(config.base_model)
    is_passage = (post["choice_ids"] == option(Part.CITATION, choice.passage)) & (post["segment_ids"] != Segment.MARKUP)
    is_wrong = torch.isin(
        post["choice_ids"], is_passage.new_tensor([word_option(Part.WRONG, claim, w) for w in words], dtype=torch.long)
    )
    passage, wrong = (tokenizer.decode(post["input_ids"][kept]) for kept in (is_passage, is_wrong))
    if not (candidates := [text for text in dict.fromkeys(candidates) if _is_change(wrong, text)]):
        return choice
    written = [text.translate(NO_MARKUP) for text in candidates]
    ids = load_preprocessor(config.judge_model)(written, add_special_tokens=False).input_ids
    tokens = replace_words([post[name][claim] for name in CLAIM_TOKENS], words, ids)
    shares = judge.read([part[None] for part in tokens], post["objects"][None]).findings[0]
    matches = post["claim_quotations"][claim].amin().expand(len(shares))
    accepted = (shares[:, Finding.CONTRADICTED] < config.doubted_above).nonzero()[:, 0].tolist()
    if not accepted:
        return choice
    # The decoder's order stands, since the judge also accepts any word too vague to be wrong.
    said = re.search(
        rf"(?<!\w){re.escape(candidates[accepted[0]].removesuffix(POSSESSIVE))}(?!\w)", passage, re.IGNORECASE
    )
    instead = tokenizer(f" {said[0]}", add_special_tokens=False).input_ids if said else []
    after = findings.clone()
    after[claim] = find(config, shares, matches)[accepted[0]]
    holds = torch.isin(after, after.new_tensor([Finding.SUPPORTED, Finding.NO_CLAIM])) | ~post["claim_mask"].any(-1)
    rest_matches = bool(holds.all()) and len(words) * 2 <= int(post["claim_clauses"].count_nonzero())
    return replace(
        choice,
        runs={Part.WRONG: (claim, words)} if rest_matches else choice.runs,
        corrections=tuple(candidates[place] for place in accepted),
        instead=tuple(instead) * (len(instead) <= INSTEAD_TOKENS),
        rest_matches=rest_matches,
    )


def _is_change(wrong: str, candidate: str) -> bool:
    """Merely leaving words out corrects nothing, unless they are a denial."""
    old, new = (set(re.findall(r"[\w']+", text.lower())) for text in (wrong, candidate))
    return bool(new - old) or bool(new and old - new and all(map(NEGATION.fullmatch, old - new)))
