"""All that the judge makes of a batch of posts: the verdicts, the wrong words, and what holds without them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..configuration_cife import CifeConfig
from ..core.labels import Finding, Reason
from ..encoding.claims import CLAIM_TOKENS
from .judge import Judge, JudgeOutput
from .verdict import EPSILON, Judgement, Scales, decide_each, find

PASSAGES_READ_ALONE = 4


@dataclass
class Reading:
    """A sentence that fails in only some clauses is read again without them, since its `rest` need not hold.

    Each claim is a sentence of the title, with W words, and the post has P passages.
    """

    judgement: Judgement
    word_scores: Tensor  # (B, C, W) the probability that a word is wrong or missing
    passage_scores: Tensor  # (B, C, P) that a passage decides the claim
    instead_scores: Tensor  # (B, C, T) that a token of `claim_ids` is what the video has instead of the wrong words
    wrong: Tensor  # (B, C, W) whether a word is marked
    in_rest: Tensor  # (B, C, W)
    rest_findings: Tensor  # (B, C)
    rest_passage_scores: Tensor  # (B, C, P)

    @property
    def word_findings(self) -> Tensor:
        """(B, C, W): the finding on each word's clause."""
        return torch.where(self.in_rest, self.rest_findings[..., None], self.judgement.findings[..., None])


class Bench(NamedTuple):
    """What decides a verdict. A model has one for English, and one for other languages."""

    config: CifeConfig
    judge: Judge
    scales: Scales


def by_language(
    bench_for: Callable[[bool], Bench], post: dict[str, Tensor], objects: Tensor
) -> Iterator[tuple[Bench, dict[str, Tensor], Tensor]]:
    """The posts that each bench judges, in their order."""
    for is_multilingual in post["multilingual"].unique().tolist():
        rows = post["multilingual"] == is_multilingual
        yield bench_for(is_multilingual), {name: value[rows] for name, value in post.items()}, objects[rows]


def read_posts(bench_for: Callable[[bool], Bench], post: dict[str, Tensor], objects: Tensor) -> Reading:
    order = post["multilingual"].argsort(stable=True).argsort()

    def joined(parts: list[Any]) -> Any:
        if isinstance(parts[0], Tensor):
            return torch.cat(parts)[order]
        return type(parts[0])(*(joined([getattr(part, field.name) for part in parts]) for field in fields(parts[0])))

    return joined([_read(*own) for own in by_language(bench_for, post, objects)])


def _read(bench: Bench, post: dict[str, Tensor], objects: Tensor) -> Reading:
    config, judge, scales = bench
    clauses, matches = post["claim_clauses"], post["claim_quotations"]  # (B, C, W)
    first = _padded(judge.read([post[name] for name in CLAIM_TOKENS], objects), post)
    judgement = decide_each(config, scales, first, post)
    is_whole = (judgement.findings == Finding.UNRELATED) | (post["abstain"] >= 0)[:, None]
    wrong = (mark_words(config, judgement.findings, first.words, matches) | is_whole[..., None]) & (clauses > 0)

    has_failed = (judgement.findings == Finding.NOT_FOUND) | (judgement.findings == Finding.CONTRADICTED)
    in_rest = has_failed[..., None] & (clauses > 0) & ~in_clause_with(wrong, clauses)
    again = _padded(judge.read(keep_words(post, in_rest), objects), post)
    rest_matches = matches.masked_fill(~in_rest, 1)
    rest_findings = find(config, again.findings, rest_matches.amin(-1))
    wrong |= mark_words(config, rest_findings, again.words, rest_matches) & in_rest
    scores, passages = torch.where(in_rest, again.words, first.words), first.passages.clone()
    for row in (judgement.faults == Reason.CD).nonzero()[:, 0].tolist():
        claim = row, int(judgement.decisive[row])
        tokens = [post[name][claim] for name in CLAIM_TOKENS]
        passages[claim] = _conflicting(judge, tokens, passages[claim], first.instead[claim], objects[row])
    return Reading(judgement, scores, passages, first.instead, wrong, in_rest, rest_findings, again.passages)


def judge_loss(bench: Bench, post: dict[str, Tensor], objects: Tensor) -> Tensor:
    """No claim of an honest post conflicts, and some claim of a false title fails. Other fakes tell nothing."""
    judge, classes = bench.judge, post["classes"]
    present = post["claim_mask"].any(-1) & ((classes == 0) | (classes == 1 + Reason.CD))[:, None]
    if not present.any():
        return objects.new_zeros(())
    rows = present.nonzero()[:, 0]
    shares = judge(*(post[name][present] for name in CLAIM_TOKENS), objects[rows]).findings.softmax(-1)
    faults = shares[:, [Finding.CONTRADICTED, Finding.UNRELATED]].sum(-1) + shares[:, Finding.NOT_FOUND] * classes[rows]
    none = shares.new_zeros(len(classes)).index_add(0, rows, (1 - faults).clamp(min=EPSILON).log())
    return -torch.where(classes == 0, none, (1 - none.exp()).clamp(min=EPSILON).log())[present.any(1)].mean()


def unread(judgement: Judgement, post: dict[str, Tensor]) -> Reading:
    """That of a model without a judge."""
    none = torch.zeros_like(post["claim_clauses"], dtype=torch.bool)
    votes, instead = none[..., :1].float(), torch.zeros_like(post["claim_ids"]).float()
    return Reading(judgement, none.float(), votes, instead, none, none, judgement.findings, votes)


def mark_words(config: CifeConfig, findings: Tensor, scores: Tensor, matches: Tensor) -> Tensor:
    """A quotation that was not heard, and the words that are at least half as likely to be wrong as any."""
    unheard = (matches <= config.heard_above) & (findings != Finding.CONTRADICTED)[..., None]
    bar = torch.where(unheard.any(-1), 1, scores.amax(-1))[..., None] / 2
    has_fault = (findings != Finding.SUPPORTED) & (findings != Finding.NO_CLAIM)
    return ((scores >= bar) | unheard) & has_fault[..., None]


def in_clause_with(marked: Tensor, clauses: Tensor) -> Tensor:
    """(..., W): whether a word's clause has a `marked` one."""
    return ((clauses[..., :, None] == clauses[..., None, :]) & marked[..., None, :]).any(-1)


def keep_words(post: dict[str, Tensor], words: Tensor) -> list[Tensor]:
    """`CLAIM_TOKENS` with only those `words` (B, C, W) of each claim. A claim that has none left is padding."""
    parts = post["claim_parts"]
    is_kept = pad(words, (1, 0), value=True).gather(-1, parts.clamp(min=0))
    return _kept([post[name] for name in CLAIM_TOKENS], is_kept & words.any(-1, keepdim=True))


def replace_words(tokens: list[Tensor], words: range, ids: list[int]) -> list[Tensor]:
    """One claim's `CLAIM_TOKENS` (T,), with those `ids` in place of the `words`."""
    (places,) = ((tokens[2] > words.start) & (tokens[2] <= words.stop)).nonzero(as_tuple=True)
    start, end = (int(places[0]), int(places[-1]) + 1) if len(places) else (0, 0)
    new = ids, [1] * len(ids), [1 + words.start] * len(ids)
    return [torch.cat([old[:start], old.new_tensor(own), old[end:]]) for old, own in zip(tokens, new, strict=True)]


def _conflicting(judge: Judge, tokens: list[Tensor], votes: Tensor, instead: Tensor, objects: Tensor) -> Tensor:
    """(P,): a contradicted claim's votes, weighed by each passage's right words, and by its conflict if read alone."""
    parts = tokens[2]
    votes = votes * torch.full_like(votes, EPSILON).scatter_reduce(0, (-1 - parts).clamp(min=0), instead, "amax")
    places = votes.argsort(descending=True)[: min(PASSAGES_READ_ALONE, int(votes.count_nonzero()))]
    if len(places) < 2:
        return votes.sign()
    alone = _kept([part[None, None] for part in tokens], ((parts >= 0) | (parts == -1 - places[:, None]))[None])
    conflicts = judge.read(alone, objects[None]).findings[0, :, Finding.CONTRADICTED]
    weighed = torch.zeros_like(votes).index_put((places,), votes[places].sqrt() * conflicts.clamp(min=EPSILON))
    return weighed / weighed.sum()


def _kept(tokens: list[Tensor], is_kept: Tensor) -> list[Tensor]:
    is_kept = is_kept & (tokens[1] > 0)
    order = is_kept.long().argsort(dim=-1, stable=True, descending=True)
    return [(part * is_kept).gather(-1, order) for part in tokens]


def _padded(read: JudgeOutput, post: dict[str, Tensor]) -> JudgeOutput:
    """To the inputs' own sizes, so that the outputs of the parts of a batch can be joined."""
    words, passages = (
        pad(scores, (0, post[name].shape[-1] - scores.shape[-1]))
        for scores, name in ((read.words, "claim_clauses"), (read.passages, "captions"))
    )
    return replace(read, words=words, passages=passages)
