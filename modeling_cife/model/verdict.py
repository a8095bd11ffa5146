"""From the judge's findings on each claim to the verdict on the post.

A multinomial logistic regression weighs the findings and the signals into the probability of each fault. Its weights
and the config's cut-offs are fitted on validation posts. Where none applies, what is likelier than not counts.
"""

from dataclasses import dataclass, fields

import torch
from torch import Tensor, nn

from ..configuration_cife import CifeConfig
from ..core.labels import ASPECTS, FAULTS, SIGNALS, Doubt, Finding, Reason, Verdict
from ..encoding.claims import stack_padded
from .judge import JudgeOutput

EPSILON = 1e-6
IMPOSSIBLE = -30.0
FEATURES = ("contradicted", "unrelated", "on_captions", "seen_on_captions", *SIGNALS, "bias")
# Each fault sees only what relates two parts of a post, or says which parts it has.
HEEDS = {
    Reason.CD: ("contradicted", "on_captions", "seen_on_captions", "has_frames"),
    Reason.UNRELATED: ("unrelated", "related", "seen", "has_footage", "has_frames", "text_length"),
    Reason.ST: ("splice_apart", "splice_off_subject", "splice_resumes", "splice_one_scene", "splice_filler"),
    Reason.SV: ("speech_length", "speech_on_title", "speech_on_footage", "speech_seen"),
}


@dataclass
class Judgement:
    scores: Tensor  # (B,) probability of misleading
    aspect_scores: Tensor  # (B, 4)
    verdicts: Tensor  # (B,) Verdict
    reasons: Tensor  # (B,) the Reason that the explanation argues
    doubts: Tensor  # (B,) the Doubt of an unsure verdict, else -1
    faults: Tensor  # (B,) the Reason whose evidence comes first, which for a weak conflict is the suspected one
    findings: Tensor  # (B, C) Finding
    decisive: Tensor  # (B,) the claim that the explanation quotes


class Scales(nn.Module):
    """Untrained, it takes the judge at its word and finds no splice or dub."""

    def __init__(self) -> None:
        super().__init__()
        weight = torch.zeros(len(FAULTS), len(FEATURES))
        weight[0, 0], weight[1, 1], weight[2:, -1] = 1, 1, IMPOSSIBLE
        self.weight = nn.Buffer(weight)

    def forward(self, shares: Tensor, present: Tensor, on_captions: Tensor, signals: Tensor) -> Tensor:
        """(B, C, faults): the log-odds of each fault against none, if each claim in turn were the only one."""
        return weigh(self.weight.float(), features(shares, present, on_captions, signals))


def features(shares: Tensor, present: Tensor, on_captions: Tensor, signals: Tensor) -> Tensor:
    """(B, C, features), from the shares (B, C, findings). A title is unrelated as far as its claims are on average.

    `on_captions` (B, C) is how far a finding rests on captions, which are often wrong and which frames can overrule.
    """
    checkable = (present * (1 - shares[..., Finding.NO_CLAIM])).clamp(min=EPSILON)
    unrelated = (shares[..., Finding.UNRELATED] * present).sum(1, keepdim=True) / checkable.sum(1, keepdim=True)
    judged = shares[..., Finding.CONTRADICTED], unrelated.expand_as(checkable)
    signals = signals.float()[:, None].expand(-1, shares.shape[1], -1)
    captioned = torch.stack([on_captions, on_captions * signals[..., SIGNALS.index("seen")]], dim=-1)
    return torch.cat(
        [torch.stack(judged, -1).logit(EPSILON), captioned, signals, torch.ones_like(signals[..., :1])], dim=-1
    )


def share_of_captions(passages: Tensor, captions: Tensor) -> Tensor:
    """The part of the judge's vote (B, C, P) that goes to captions (B, P), summed in one order for any padding."""
    width = min(passages.shape[-1], captions.shape[-1])
    return (passages[..., :width] * captions[:, None, :width]).cumsum(-1)[..., -1]


def weigh(weight: Tensor, features: Tensor) -> Tensor:
    """Where speech was lost, it may be the very part that is on the subject."""
    splice, footage, speech, unheard = (
        features[..., FEATURES.index(name)] > 0 for name in ("has_splice", "has_footage", "has_speech", "unheard")
    )
    possible = torch.stack([torch.ones_like(splice), ~unheard, splice, footage & speech & ~unheard], dim=-1)
    return (features[..., None, :] * weight).sum(-1).masked_fill(~possible, IMPOSSIBLE)


def support(shares: Tensor) -> Tensor:
    """The probability that a claim holds, but for a name, place or date, or that it is no claim."""
    return shares[..., [Finding.SUPPORTED, Finding.OPEN, Finding.NO_CLAIM]].sum(-1)


def find(config: CifeConfig, shares: Tensor, quotations: Tensor) -> Tensor:
    """Each claim's `Finding`, short of an accusation. `quotations` is the match of its least well heard quotation."""
    findings = torch.full_like(quotations, Finding.NOT_FOUND, dtype=torch.long)
    holds = (support(shares) > config.supported_above) & (quotations > config.heard_above)
    findings[holds] = Finding.OPEN
    findings[holds & (shares[..., Finding.SUPPORTED] > config.confirmed_above)] = Finding.SUPPORTED
    findings[2 * shares[..., Finding.NO_CLAIM] > 1] = Finding.NO_CLAIM
    return findings


def decide(
    config: CifeConfig,
    odds: Tensor,
    shares: Tensor,
    present: Tensor,
    quotations: Tensor,
    abstain: Tensor,
    signals: Tensor,
) -> Judgement:
    """`odds` are those of `Scales`. `abstain` is the `Doubt` that keeps a post from being judged, or -1."""
    findings = find(config, shares, quotations).masked_fill(~present | (abstain >= 0)[:, None], Finding.NOT_FOUND)
    checkable = present & (findings != Finding.NO_CLAIM)
    lacking, odds = checkable & (findings == Finding.NOT_FOUND), odds.masked_fill(~checkable[..., None], IMPOSSIBLE)
    # What claims nothing cannot mislead, and ranks by how nearly it claims something false.
    nearly = (shares[..., Finding.CONTRADICTED] * present).amax(1) * config.doubted_above
    scores = torch.where(checkable.any(1), odds.amax(1).logsumexp(-1).sigmoid(), nearly)
    scores = scores.masked_fill((abstain >= 0) | (not config.explains_honest_posts), 0.5)
    aspect_scores, faults = _likeliest(odds.amax(1))

    # What the video lacks is the plainer reason for doubt, unless a contradiction is likelier than not.
    is_accused, is_doubted = scores > config.misleading_above, scores > config.doubted_above
    doubts = torch.where(is_doubted | (not config.explains_honest_posts), Doubt.WEAK_CONFLICT, -1)
    is_conflict = is_doubted & (faults == Reason.CD) & (2 * scores >= 1)
    doubts = doubts.masked_fill(lacking.any(1) & ~is_conflict, Doubt.NOT_FOUND)
    doubts = doubts.masked_fill((signals[:, SIGNALS.index("unheard")] > 0) & ~is_conflict, Doubt.NOT_UNDERSTOOD)
    doubts = (
        doubts.masked_fill(~checkable.any(1), Doubt.NO_CLAIM).where(abstain < 0, abstain).masked_fill(is_accused, -1)
    )
    verdicts = torch.where(is_accused, Verdict.MISLEADING, torch.where(doubts >= 0, Verdict.UNSURE, Verdict.CONSISTENT))
    faults = faults.masked_fill(~is_accused & (doubts != Doubt.WEAK_CONFLICT), Reason.NONE)
    reasons = faults.masked_fill(~is_accused, Reason.NONE)
    reasons = reasons.masked_fill((abstain == Doubt.NOT_UNDERSTOOD) & ~present.any(1), Reason.UNREADABLE)
    if not config.explains_honest_posts:  # its decoder has only ever argued a fault
        reasons = aspect_scores.argmax(-1)

    conflicts = odds[..., FAULTS.index(Reason.CD)]
    is_worst = (conflicts == conflicts.amax(1, keepdim=True)) | (conflicts.sigmoid() > config.misleading_above)
    disputed = torch.where(is_accused, Finding.CONTRADICTED, Finding.NOT_FOUND)[:, None]
    findings = disputed.where(checkable & is_worst & (faults == Reason.CD)[:, None], findings)
    findings = findings.masked_fill(checkable & (faults == Reason.UNRELATED)[:, None], Finding.UNRELATED)
    # The worst conflict, or else the least supported of what is lacking, or else the best supported.
    urgency = torch.where(lacking, 3 - support(shares), checkable * (1 + shares[..., Finding.SUPPORTED]))
    decisive = torch.where(faults == Reason.CD, conflicts.argmax(1), urgency.argmax(1))
    return Judgement(scores, aspect_scores, verdicts, reasons, doubts, faults, findings, decisive)


def _likeliest(odds: Tensor) -> tuple[Tensor, Tensor]:
    """The aspects' shares and the likeliest fault. Comparing finds no absurdity: an absurd post agrees with itself."""
    twisted, unrelated, spliced, dubbed = odds.unbind(-1)
    aspects = torch.logaddexp(twisted, unrelated), spliced, dubbed, torch.full_like(twisted, IMPOSSIBLE)
    likeliest = (shares := torch.stack(aspects, dim=-1).softmax(-1)).argmax(-1)
    return shares, likeliest.masked_fill((likeliest == Reason.CD) & (unrelated > twisted), Reason.UNRELATED)


def decide_each(config: CifeConfig, scales: Scales, read: JudgeOutput, post: dict[str, Tensor]) -> Judgement:
    """One post at a time, so that not even the last digit of its score depends on the batch."""
    each, shares, present = [], read.findings, post["claim_mask"].any(-1)
    on_captions = share_of_captions(read.passages, post["captions"])
    for row, count in enumerate(present.sum(1).clamp(min=1).tolist()):
        own = slice(row, row + 1), slice(count)
        signals, abstain = post["signals"][own[0]], post["abstain"][own[0]]
        odds = scales(shares[own], present[own], on_captions[own], signals)
        each.append(
            decide(config, odds, shares[own], present[own], post["claim_quotations"][own].amin(-1), abstain, signals)
        )
    judged = Judgement(*(stack_padded([getattr(one, field.name)[0] for one in each]) for field in fields(Judgement)))
    judged.findings = nn.functional.pad(judged.findings, (0, present.shape[1] - judged.findings.shape[1]))
    return judged


def no_verdict(present: Tensor) -> Judgement:
    """That of a model without a judge."""
    scores = torch.full((len(present),), 0.5, device=present.device)
    even = scores.new_full((len(scores), len(ASPECTS)), 1 / len(ASPECTS))
    unsure, none, no_doubt, first = (scores.long() + value for value in (Verdict.UNSURE, Reason.NONE, -1, 0))
    return Judgement(
        scores, even, unsure, none, no_doubt, none, torch.full_like(present.long(), Finding.NO_CLAIM), first
    )
