"""Puts the decoder's correction of the wrong words to the judge, so that it is told only if the judge accepts it."""

import re
from dataclasses import replace
from itertools import combinations

import torch
from torch import Tensor

from ..configuration_cife import CifeConfig
from ..core.labels import Finding, Part, Segment
from ..core.text import find_words, letters
from ..encoding.briefs import INSTEAD_TOKENS, option, word_option
from ..encoding.claims import CLAIM_TOKENS, NO_MARKUP
from ..evidence.echoes import NEGATION
from ..evidence.vocabulary import is_content_word
from ..runtime.pretrained import load_preprocessor, load_tokenizer
from .briefing import Choice
from .judge import Judge
from .reading import replace_words
from .verdict import find

POSSESSIVE = "'s"
NAME, NAMES = re.compile(r"\s*([A-Z][a-z]+)(\S*)\s*"), re.compile(r"[A-Z]\S+( [A-Z]\S+)+")


def corrected(
    config: CifeConfig, judge: Judge, choice: Choice, post: dict[str, Tensor], findings: Tensor, correction: str
) -> Choice:
    """`post` is one row, with its `objects`, and `findings` (C,) are those on its claims."""
    (claim, words), tokenizer, options = choice.runs[Part.WRONG], load_tokenizer(config.base_model), post["choice_ids"]
    is_passage = (options == option(Part.CITATION, choice.passage)) & (post["segment_ids"] != Segment.MARKUP)
    passage, count = tokenizer.decode(post["input_ids"][is_passage]), int(post["claim_clauses"][claim].count_nonzero())
    title = [tokenizer.decode(post["input_ids"][options == word_option(Part.WRONG, claim, at)]) for at in range(count)]
    words = whole_name(title, with_repeated(title, words, correction), correction, passage)
    if not _is_change(wrong := "".join(title[words.start : words.stop]), correction):
        return choice
    correction = completed(wrong, correction, passage)
    ids = load_preprocessor(config.judge_model)(correction.translate(NO_MARKUP), add_special_tokens=False).input_ids
    tokens = replace_words([post[name][claim] for name in CLAIM_TOKENS], words, ids)
    read = judge.read([part[None, None] for part in tokens], post["objects"][None])
    shares, is_marked = read.findings[0], 2 * read.words[0, 0, words.start] > 1
    if is_marked or shares[0, Finding.CONTRADICTED] >= config.doubted_above:
        return choice
    said = find_words(correction.removesuffix(POSSESSIVE), passage)
    instead = tokenizer(f" {said[0]}", add_special_tokens=False).input_ids if said else []
    after = findings.clone()
    after[claim] = find(config, shares, post["claim_quotations"][claim].amin()[None])[0]
    holds = torch.isin(after, after.new_tensor([Finding.SUPPORTED, Finding.NO_CLAIM])) | ~post["claim_mask"].any(-1)
    rest_matches = bool(holds.all()) and len(words) * 2 <= int(post["claim_clauses"].count_nonzero())
    return replace(
        choice,
        runs=({} if rest_matches else choice.runs) | {Part.WRONG: (claim, words)},
        correction=correction,
        instead=tuple(instead) * (len(instead) <= INSTEAD_TOKENS),
        rest_matches=rest_matches,
    )


def with_repeated(title: list[str], wrong: range, correction: str) -> range:
    """The `wrong` words, and the neighbours with which the correction begins or ends, which would stand twice."""
    old, new = ([letters(word) for word in words] for words in (title, correction.split()))
    before = max((size for size in range(len(new)) if old[: wrong.start][::-1][:size] == new[:size][::-1]), default=0)
    after = max((size for size in range(len(new)) if old[wrong.stop :][:size] == new[len(new) - size :]), default=0)
    return range(wrong.start - before, wrong.stop + after)


def whole_name(title: list[str], wrong: range, correction: str, passage: str) -> range:
    """A full name takes the place of a full name, of which the judge may have marked only a part."""
    has_case = any(word.islower() and is_content_word(word.strip()) for word in title)  # a headline capitalises all
    if not (has_case and NAMES.fullmatch(correction) and all(NAME.fullmatch(title[at]) for at in wrong)):
        return wrong
    names = {at: name for at, word in enumerate(title) if (name := NAME.fullmatch(word))}
    unsaid = {at for at, name in names.items() if is_content_word(name[1].lower()) and not find_words(name[1], passage)}
    start, stop = wrong.start, wrong.stop
    while start - 1 in unsaid and not names[start - 1][2]:
        start -= 1
    while stop in unsaid and not names[stop - 1][2]:
        stop += 1
    return range(start, stop)


def completed(wrong: str, correction: str, passage: str) -> str:
    """The correction, with those first and last of the `wrong` words that stand around it in the passage too."""
    words = wrong.split()
    kept = (
        " ".join([*words[:start], correction, *words[end:]]) for start, end in combinations(range(len(words) + 1), 2)
    )
    return max((text for text in kept if find_words(text, passage)), key=len, default=correction)


def _is_change(wrong: str, candidate: str) -> bool:
    """Merely leaving words out corrects nothing, unless they are a denial."""
    old, new = (set(re.findall(r"[\w']+", text.lower())) for text in (wrong, candidate))
    return bool(new - old) or bool(new and old - new and all(map(NEGATION.fullmatch, old - new)))
