"""The verdict and the aspect.

Two judges take part. The *comparison* of title and clip arrives from the processor as `suspicions`, and works on any
post. The *reader* learns from labelled rows, and so learns their wording too: it is heard only on posts of a kind that
it was trained on, which the processor marks as `familiar`.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from .configuration_cife import CifeConfig
from .labels import ASPECTS, CONSISTENT_BELOW, FAULTS, MISLEADING_ABOVE, Reason, Segment, Verdict

READ_SEGMENTS = (Segment.TITLE, Segment.FOOTAGE, Segment.SPEECH)
NUM_CLASSES = 1 + len(ASPECTS)  # honest, then the aspects
NUM_SIMILARITIES = 3
EPSILON = 1e-4


@dataclass
class Judgement:
    scores: Tensor  # (B,) probability of misleading
    aspect_scores: Tensor  # (B, 4)
    verdicts: Tensor  # (B,) Verdict
    reasons: Tensor  # (B,) Reason


class Reader(nn.Module):
    """Two classifiers to be averaged: one on the encoder's states, and a logistic regression on TF-IDF."""

    def __init__(self, hidden_size: int, vocab_size: int) -> None:
        super().__init__()
        self.head = nn.Linear(len(READ_SEGMENTS) * hidden_size, NUM_CLASSES)
        self.idf = nn.Buffer(torch.zeros(len(READ_SEGMENTS), vocab_size))
        self.word_weight = nn.Buffer(torch.zeros(NUM_CLASSES, self.idf.numel() + len(READ_SEGMENTS) + NUM_SIMILARITIES))
        self.word_bias = nn.Buffer(torch.zeros(NUM_CLASSES))

    def forward(self, states: Tensor, segment_ids: Tensor) -> Tensor:
        members = self._members(segment_ids).to(states.dtype)
        return self.head((members @ states / members.sum(-1, keepdim=True).clamp(min=1)).flatten(1))

    def word_logits(self, input_ids: Tensor, segment_ids: Tensor, similarities: Tensor) -> Tensor:
        features = self.word_features(input_ids, segment_ids, similarities)
        return nn.functional.linear(features, self.word_weight.float(), self.word_bias.float())

    def word_features(self, input_ids: Tensor, segment_ids: Tensor, similarities: Tensor) -> Tensor:
        counts = self.token_counts(input_ids, segment_ids)
        tfidf = nn.functional.normalize(counts.log1p() * self.idf, dim=-1)
        return torch.cat([tfidf.flatten(1), counts.sum(-1).log1p() / 5, 2 * similarities], dim=-1)

    def token_counts(self, input_ids: Tensor, segment_ids: Tensor) -> Tensor:
        """(B, segments, vocabulary)"""
        members = self._members(segment_ids).float()
        return members.new_zeros(len(members), *self.idf.shape).scatter_add(
            2, input_ids[:, None].expand_as(members), members
        )

    @staticmethod
    def _members(segment_ids: Tensor) -> Tensor:
        return torch.stack([segment_ids == segment for segment in READ_SEGMENTS], dim=1)  # (B, segments, S)


def decide(
    config: CifeConfig, reader_logits: Tensor, suspicions: Tensor, familiar: Tensor, abstain: Tensor
) -> Judgement:
    """Combine both judges. `abstain` is the `Reason` why a post cannot be judged, or -1."""
    reader_logits, suspicions = reader_logits.float(), suspicions.float().clamp(EPSILON, 1 - EPSILON)
    scores = suspicions.amax(-1)
    if not config.use_verdict:
        even = scores.new_full((len(scores), len(ASPECTS)), 1 / len(ASPECTS))
        unsure, no_reason = (torch.full_like(abstain, value) for value in (Verdict.UNSURE, Reason.NONE))
        return Judgement(torch.full_like(scores, 0.5), even, unsure, no_reason)
    if config.reader_judges:
        reader_odds = reader_logits[:, 1:].logsumexp(-1) - reader_logits[:, 0]
        of_reader, of_comparison, bias = config.verdict_weights
        scores = torch.where(
            familiar, (of_reader * reader_odds + of_comparison * scores.logit() + bias).sigmoid(), scores
        )
    scores = scores.masked_fill((abstain >= 0) | (not config.explains_honest_posts), 0.5)

    fault = dict(zip(FAULTS, suspicions.unbind(-1), strict=True))
    # Absurdity cannot be found by comparing, because an absurd post agrees with itself.
    title, absurd = torch.maximum(fault[Reason.CD], fault[Reason.UNRELATED]), torch.full_like(scores, EPSILON)
    compared = torch.stack([title, fault[Reason.ST], fault[Reason.SV], absurd], dim=-1)
    aspect_scores = torch.where(familiar[:, None], reader_logits[:, 1:], compared.log()).softmax(-1)

    verdicts = torch.full_like(abstain, Verdict.UNSURE)
    verdicts[scores < CONSISTENT_BELOW] = Verdict.CONSISTENT
    verdicts[scores > MISLEADING_ABOVE] = Verdict.MISLEADING
    reasons = torch.where(familiar, aspect_scores.argmax(-1), abstain.new_tensor(FAULTS)[suspicions.argmax(-1)])
    if config.explains_honest_posts:
        reasons[verdicts != Verdict.MISLEADING] = Reason.NONE
    return Judgement(scores, aspect_scores, verdicts, torch.where(abstain >= 0, abstain, reasons))
