"""Chooses a correction of the wrong words, which is told only if the judge accepts the claim with it.

The decoder words a correction to fit the sentence, but often takes the wrong one from the passage. The judge marks the
right words, but only as the passage has them. So each has half a vote.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations, groupby
from string import capwords

import torch
from torch import Tensor

from ..configuration_cife import CifeConfig
from ..core.labels import Finding, Part, Segment
from ..core.text import find_words, letters
from ..encoding.briefs import INSTEAD_TOKENS, option, word_option
from ..encoding.claims import CLAIM_TOKENS, NO_MARKUP
from ..encoding.passage_words import PassageWord, passage_words
from ..evidence.claims import NOT_A_WORD
from ..evidence.echoes import NEGATION
from ..evidence.vocabulary import is_content_word
from ..runtime.pretrained import load_preprocessor, load_tokenizer
from .briefing import Choice
from .judge import Judge
from .reading import replace_words
from .verdict import find

ELECTED_ABOVE = 0.35  # the judge would accept most words that are merely vague
POSSESSIVE = "'s"
NAME, NAMES = re.compile(r"\s*([A-Z][a-z]+)(\S*)\s*"), re.compile(r"[A-Z]\S+( [A-Z]\S+)+")

Proposal = tuple[str, float]  # with its probability
Mark = tuple[PassageWord, float]


def corrected(
    config: CifeConfig, judge: Judge, choice: Choice, post: dict[str, Tensor], beams: list[Proposal]
) -> Choice:
    """`post` is one row, with its `objects`, its claims' `findings` and their `instead_scores`."""
    (claim, words), tokenizer, options = choice.runs[Part.WRONG], load_tokenizer(config.base_model), post["choice_ids"]
    is_passage = (options == option(Part.CITATION, choice.passage)) & (post["segment_ids"] != Segment.MARKUP)
    passage, count = tokenizer.decode(post["input_ids"][is_passage]), int(post["claim_clauses"][claim].count_nonzero())
    title = [tokenizer.decode(post["input_ids"][options == word_option(Part.WRONG, claim, at)]) for at in range(count)]
    pieces = load_preprocessor(config.judge_model)
    marks = [
        (word, float(post["instead_scores"][claim, word.tokens].max()))
        for word in passage_words(post["claim_ids"][claim], post["claim_parts"][claim], pieces)
        if word.passage == choice.passage
    ]
    if not (correction := elected("".join(title[words.start : words.stop]), beams, marks)):
        return choice
    words = whole_name(title, with_repeated(title, words, correction), correction, passage)
    if not _is_change(wrong := "".join(title[words.start : words.stop]), correction):
        return choice
    correction = completed(wrong, correction, passage)
    ids = pieces(correction.translate(NO_MARKUP), add_special_tokens=False).input_ids
    tokens = replace_words([post[name][claim] for name in CLAIM_TOKENS], words, ids)
    read = judge.read([part[None, None] for part in tokens], post["objects"][None])
    shares, is_marked = read.findings[0], 2 * read.words[0, 0, words.start] > 1
    if is_marked or shares[0, Finding.CONTRADICTED] >= config.doubted_above:
        return choice
    said = find_words(correction.removesuffix(POSSESSIVE), passage)
    instead = tokenizer(f" {said[0]}", add_special_tokens=False).input_ids if said else []
    after = post["findings"].clone()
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


def elected(wrong: str, beams: list[Proposal], marks: list[Mark]) -> str | None:
    """Among the decoder's `beams`, and the words that the judge `marks` as they stand."""
    votes = [(own + _likeliest(mark for mark in marks if mark[0].is_among(text)), text) for text, own in beams]
    votes.append((_likeliest(marks), _as_it_stands(wrong, marks)))
    total, text = max((vote for vote in votes if _is_change(wrong, vote[1])), default=(0, None))
    return text if total / 2 > ELECTED_ABOVE else None


def _likeliest(marks: Iterable[Mark]) -> float:
    return max((mark for _, mark in marks), default=0)


def _as_it_stands(wrong: str, marks: list[Mark]) -> str:
    """The likeliest word, with its neighbours that are half as likely, in the `wrong` words' case and possessive."""
    bar, old = _likeliest(marks) / 2, wrong.strip(NOT_A_WORD)
    runs = [list(run) for is_marked, run in groupby(marks, lambda own: own[1] >= bar) if is_marked]
    run = max(runs, key=_likeliest, default=[])
    text = " ".join(word.text for word, _ in run).strip(NOT_A_WORD).removesuffix(POSSESSIVE)
    text = capwords(text) if old[:1].isupper() and text.islower() else text
    return text and text + POSSESSIVE * old.endswith(POSSESSIVE)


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
