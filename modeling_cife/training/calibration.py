"""Fits the verdict's weights and cut-offs on validation posts, which the judge did not train on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from ..core.labels import FAULTS, Finding, Reason, Verdict
from ..data.tampering import SCRAPS
from ..data.titles import HONEST_KINDS, WRITTEN, Titled
from ..encoding.claims import CLAIM_TOKENS, encode_claims, stack_padded
from ..model.judge import CLAIMS_AT_ONCE
from ..model.reading import Bench
from ..model.verdict import FEATURES, HEEDS, IMPOSSIBLE, Judgement, decide, features, share_of_captions, weigh
from ..modeling_cife import CifeForExplanationGeneration
from ..processing_cife import CifeProcessor
from .judge_rows import DOCUMENTS, name_objects

FAULT_OF = {
    **dict.fromkeys(("contradicted", "false"), Reason.CD),
    **{"unrelated": Reason.UNRELATED, "spliced": Reason.ST, "dubbed": Reason.SV},
    **dict.fromkeys(HONEST_KINDS, Reason.NONE),
}
# The mix of posts for which the score is a probability.
PRIOR = {Reason.NONE: 0.5, Reason.CD: 0.25, Reason.UNRELATED: 0.1, Reason.ST: 0.075, Reason.SV: 0.075}
BEYOND_A_NAME = ("unsupported", "unconfirmed")
UNSUPPORTED = (*BEYOND_A_NAME, "unsupported_name")
MAX_ACCUSED, MAX_OTHERS_ACCUSED = 0.03, 0.04  # in English, and in other languages
# The share that may be cleared of each kind of false title. Most of the documents' faults are small additions.
MAX_CLEARED = {
    (("contradicted", "false"), "video"): 0.09,
    (("contradicted", "false"), "text"): 0.09,
    (("not_found",), "video"): 0.09,
    (("dubbed",), "video"): 0.12,
    (BEYOND_A_NAME, "document"): 0.33,
}
MIN_HONEST, MIN_EXAMPLES = 100, 20
MIN_SUPPORT = 0.25  # a claim is shown as supported, so a few more cleared posts are no reason to go lower
SHRINKAGE = 3e-4
GRID = np.arange(0.05, 1, 0.025).round(3).tolist()


@dataclass(frozen=True)
class Readings:
    """What the judge made of some posts. A `group` is `video`, `text`, `written`, `scraps` or `document`."""

    kinds: np.ndarray
    sources: np.ndarray
    groups: np.ndarray
    shares: Tensor  # (B, C, findings)
    present: Tensor  # (B, C)
    quotations: Tensor  # (B, C)
    on_captions: Tensor  # (B, C)
    signals: Tensor

    def where(self, kinds: Sequence[str], groups: Sequence[str] = ("video", "text")) -> Tensor:
        return torch.from_numpy(np.isin(self.kinds, kinds) & np.isin(self.groups, groups))

    @property
    def features(self) -> Tensor:
        return features(self.shares, self.present, self.on_captions, self.signals)

    def judged(self, bench: Bench) -> Judgement:
        odds = weigh(bench.scales.weight.float().cpu(), self.features)
        return decide(
            bench.config, odds, self.shares, self.present, self.quotations, torch.full((len(odds),), -1), self.signals
        )


def can_calibrate(titles: Sequence[Titled]) -> bool:
    """A share of accusations as small as `MAX_ACCUSED` cannot be told from a few posts."""
    return sum(post.kind in HONEST_KINDS and post.source not in (WRITTEN, *DOCUMENTS) for post in titles) >= MIN_HONEST


@torch.no_grad()
def read_titles(titles: Sequence[Titled], model: CifeForExplanationGeneration, processor: CifeProcessor) -> Readings:
    """Each is examined as a user's post is. Those that cannot be judged are left out."""
    tokenizer = processor.judge_tokenizer(processor.examiner.always_multilingual)
    cases = [(post, processor.examine(post.title, post.clip)) for post in tqdm(titles, desc="Examining")]
    posts = [(post, case) for post, case in cases if case.questions and case.abstain is None]
    objects = [name_objects(case.clip, model, processor) for _, case in posts]
    rows = [encode_claims(case, tokenizer, len(own)) for (_, case), own in zip(posts, objects, strict=True)]
    claims = [(row, place) for row, encoded in enumerate(rows) for place in range(len(encoded["claim_ids"]))]
    claims.sort(key=lambda claim: int(rows[claim[0]]["claim_mask"][claim[1]].sum()))
    present = stack_padded([row["claim_mask"].any(-1) for row in rows])
    shares, on_captions = torch.zeros(*present.shape, len(Finding)), torch.zeros(present.shape)
    by_judges = ([claim for claim in claims if rows[claim[0]]["multilingual"] == own] for own in (False, True))
    batches = [own[start : start + CLAIMS_AT_ONCE] for own in by_judges for start in range(0, len(own), CLAIMS_AT_ONCE)]
    for batch in tqdm(batches, desc="Judging"):
        judge = model.bench(bool(rows[batch[0][0]]["multilingual"])).judge
        inputs = [
            stack_padded([rows[row][name][place] for row, place in batch]).to(model.device) for name in CLAIM_TOKENS
        ]
        inputs.append(stack_padded([objects[row] for row, _ in batch]).to(model.device))
        read, places = judge(*inputs), tuple(zip(*batch, strict=True))
        captions = stack_padded([rows[row]["captions"] for row, _ in batch])
        shares[places] = read.findings.softmax(-1).cpu()
        on_captions[places] = share_of_captions(read.passages.softmax(-1).cpu()[:, None], captions)[:, 0]
    kinds, groups = np.array([post.kind for post, _ in posts]), np.array([_group(post) for post, _ in posts])
    quotations = stack_padded([row["claim_quotations"].amin(-1) for row in rows], 1)
    sources, signals = np.array([post.source for post, _ in posts]), torch.stack([row["signals"] for row in rows])
    return Readings(kinds, sources, groups, shares, present, quotations, on_captions, signals)


def calibrate(bench: Bench, readings: Readings, is_multilingual: bool = False) -> None:
    """A weight or cut-off that too few of the posts bear on stays as it is."""
    config, _, scales = bench
    scales.weight.copy_(_fit_weights(scales.weight.float().cpu(), readings))

    matches, has_quotation = readings.quotations.amin(1), readings.quotations.amin(1) < 1
    everywhere = "video", "text", WRITTEN
    said, invented = (readings.where(kinds, everywhere) & has_quotation for kinds in (HONEST_KINDS, ["not_found"]))
    config.heard_above = _best_balance(matches, said, invented, config.heard_above)

    # A new honest post outscores the k-th highest of n with a probability of k / (n + 1). So for each source that is
    # large enough to tell, and for the others together.
    scores, honest, highest = readings.judged(bench).scores.numpy(), readings.where(HONEST_KINDS).numpy(), [0.5]
    large = [name for name, count in Counter(readings.sources[honest]).items() if count >= MIN_HONEST]
    sources = np.where(np.isin(readings.sources, large), readings.sources, "")
    share = MAX_OTHERS_ACCUSED if is_multilingual else MAX_ACCUSED
    for source in set(sources[honest]):
        own = np.sort(scores[honest & (sources == source)])
        highest.append(float(own[-max(1, int(share * (len(own) + 1)))]))
    config.misleading_above = round(max(highest) + 0.001, 3)

    # In other languages, only the written titles add something.
    limits = MAX_CLEARED | ({(("not_found",), WRITTEN): 0.09} if is_multilingual else {})

    def cleared_at(cut_offs: tuple[float, float]) -> tuple[float, float]:
        config.doubted_above, config.supported_above = cut_offs
        is_cleared = (readings.judged(bench).verdicts == Verdict.CONSISTENT).float()
        false = [(is_cleared[readings.where(kinds, [group])], limit) for (kinds, group), limit in limits.items()]
        excess = sum(max(0.0, float(own.mean()) - limit) for own, limit in false if len(own) >= MIN_EXAMPLES)
        return -excess, float(is_cleared[readings.where(HONEST_KINDS)].mean())

    if readings.where(["not_found"]).sum() >= MIN_EXAMPLES:
        doubts = [cut_off for cut_off in GRID if cut_off < config.misleading_above]
        supports = [cut_off for cut_off in GRID if cut_off >= MIN_SUPPORT]
        config.doubted_above, config.supported_above = max(product(doubts, supports), key=cleared_at)

    confirmed = readings.shares[..., Finding.SUPPORTED].masked_fill(~readings.present, 1).amin(1)
    holds, lacks = (readings.where(kinds, ["document"]) for kinds in (["supported"], UNSUPPORTED))
    config.confirmed_above = _best_balance(confirmed, holds, lacks, config.confirmed_above)


def _fit_weights(before: Tensor, readings: Readings) -> Tensor:
    """Each fault counts by its prior, and within it each group of posts counts alike."""
    used = np.flatnonzero(readings.where(list(FAULT_OF), ("video", "text", WRITTEN, SCRAPS)))
    cells = [(FAULT_OF[readings.kinds[row]], readings.groups[row]) for row in used]
    sizes, spread = Counter(cells), Counter(fault for fault, _ in set(cells))
    counts = torch.tensor([PRIOR[cell[0]] / spread[cell[0]] / sizes[cell] for cell in cells])
    targets = torch.tensor([(*FAULTS, Reason.NONE).index(fault) for fault, _ in cells])
    values, present = readings.features[used], readings.present[used]
    heeds = torch.tensor([[name in (*HEEDS[fault], "bias") for name in FEATURES] for fault in FAULTS])
    is_fitted = (torch.bincount(targets, minlength=len(FAULTS))[: len(FAULTS)] >= MIN_EXAMPLES)[:, None]
    # Shrinking in units of each feature's spread treats a cosine of 0.1 and a logit of 10 alike.
    unit = torch.tensor([float(c[c != 0].std()) if c.count_nonzero() > 1 else 1.0 for c in values[present].T])
    unit = unit.masked_fill(unit < 1e-6, 1.0)
    free = torch.zeros_like(before, requires_grad=True)
    optimizer = torch.optim.LBFGS([free], max_iter=500, line_search_fn="strong_wolfe")

    def weight() -> Tensor:
        return torch.where(is_fitted, free * heeds / unit, before)

    def loss() -> Tensor:
        optimizer.zero_grad()
        odds = weigh(weight(), values).masked_fill(~present[..., None], IMPOSSIBLE).amax(1)
        logits = torch.nn.functional.pad(odds, (0, 1))
        each = torch.nn.functional.cross_entropy(logits, targets, reduction="none")
        total = each @ counts + SHRINKAGE * free[:, :-1].square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    return weight().detach()


def _best_balance(values: Tensor, high: Tensor, low: Tensor, before: float) -> float:
    """The cut-off of the best balanced accuracy, with each post's vote softened so that no single one sets it."""
    if min(high.sum(), low.sum()) < MIN_EXAMPLES:
        return before
    above = {cut_off: ((values - cut_off) / 0.05).sigmoid() for cut_off in GRID}
    return max(GRID, key=lambda cut_off: float(above[cut_off][high].mean() - above[cut_off][low].mean()))


def _group(post: Titled) -> str:
    if post.source in DOCUMENTS:
        return "document"
    return post.source if post.source in (WRITTEN, SCRAPS) else "video" if post.clip.shots else "text"
