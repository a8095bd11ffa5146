import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from modeling_cife import CifeConfig
from modeling_cife.core.labels import SIGNALS, Doubt, Finding, Reason, Verdict
from modeling_cife.model.reader import with_reader
from modeling_cife.model.verdict import Scales, decide

CONFIG = CifeConfig()
CLAIMS = st.lists(st.lists(st.floats(-8, 8), min_size=6, max_size=6), min_size=1, max_size=4)


def judge(logits, quotation=1.0, padding=0):
    shares = torch.nn.functional.pad(torch.as_tensor(logits).float().softmax(-1), (0, 0, 0, padding))[None]
    present, odds = shares.sum(-1) > 0, Scales()
    odds = odds(shares, present, torch.zeros(present.shape), torch.zeros(1, len(SIGNALS)))
    return decide(
        CONFIG,
        odds,
        shares,
        present,
        torch.full(present.shape, quotation),
        torch.tensor([-1]),
        torch.zeros(1, len(SIGNALS)),
    )


@pytest.mark.parametrize(
    ("findings", "verdict", "doubt", "decisive"),
    [
        (["SUPPORTED", "NO_CLAIM"], "CONSISTENT", None, 0),
        (["NO_CLAIM", "OPEN"], "CONSISTENT", None, 1),
        (["SUPPORTED", "NOT_FOUND"], "UNSURE", "NOT_FOUND", 1),
        (["SUPPORTED", "UNRELATED"], "UNSURE", "NOT_FOUND", 1),
        (["NOT_FOUND", "SUPPORTED", "CONTRADICTED"], "MISLEADING", None, 2),
        (["UNRELATED", "NO_CLAIM"], "MISLEADING", None, 0),
        (["NO_CLAIM"], "UNSURE", "NO_CLAIM", 0),
    ],
)
def test_what_a_verdict_means(findings, verdict, doubt, decisive):
    found = judge(8 * torch.eye(len(Finding))[[Finding[name] for name in findings]])
    assert (found.verdicts, found.doubts, found.decisive) == (Verdict[verdict], Doubt[doubt] if doubt else -1, decisive)


def test_a_likely_conflict_below_the_cut_off_is_a_doubt():
    assert judge([[0, -9, -9, 0.5, -9, -9]]).doubts == Doubt.WEAK_CONFLICT


@given(CLAIMS, st.floats(0, 0.7))
def test_a_quotation_that_is_not_heard_is_never_cleared(logits, match):
    assert judge(logits, match).verdicts != Verdict.CONSISTENT


@given(CLAIMS, st.lists(st.floats(-20, 20), min_size=5, max_size=5), st.booleans())
def test_the_parts_of_a_judgement_agree(logits, read, use_reader):
    found = judge(logits)
    assert judge(logits, padding=2).scores == pytest.approx(found.scores, abs=1e-4)
    if use_reader:
        found = with_reader(CONFIG, found, torch.tensor([read]), torch.tensor([True]))
    is_accused = bool(found.verdicts == Verdict.MISLEADING)
    assert (
        is_accused
        == (found.scores > (CONFIG.reader_above if use_reader else CONFIG.misleading_above))
        == (found.reasons != Reason.NONE)
    )
    assert (found.doubts >= 0) == (found.verdicts == Verdict.UNSURE)
    assert is_accused or Finding.CONTRADICTED not in found.findings
    assert float(found.aspect_scores.sum()) == pytest.approx(1)
    if is_accused:
        aspect = Reason.CD if found.reasons == Reason.UNRELATED else int(found.reasons)
        assert found.aspect_scores[0, aspect] == found.aspect_scores.max()
