"""Fits the comparison's weights on honest posts and the fakes made from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sklearn.linear_model import LogisticRegression

from ..evidence.comparison import Weights
from ..evidence.signals import Signals
from ..labels import Reason

# Each fault sees only signals that relate two parts of a post, or say which parts it has.
SIGNALS = {
    Reason.CD: ("said_against", "shown_against", "all_against", "supported", "neither_said_nor_seen", "seen"),
    Reason.UNRELATED: ("said", "seen", "captioned", "related", "supported", "all_for", "has_footage", "has_frames"),
    Reason.ST: ("splice_apart", "splice_off_subject", "splice_resumes"),
    Reason.SV: ("speech_length", "speech_on_title", "speech_on_footage"),
}
# A false accusation is the worse mistake, so the honest posts together weigh this many times the fakes.
HONEST_WEIGHT = {Reason.CD: 1.5, Reason.UNRELATED: 2.5, Reason.ST: 1.5, Reason.SV: 1.5}
REGULARISATION = 10.0


@dataclass(frozen=True)
class Sample:
    """A measured post. `fault` is `None` if it is honest."""

    signals: Signals
    fault: Reason | None
    weight: float = 1.0

    def could_have(self, fault: Reason) -> bool:
        values = self.signals.values
        if fault == Reason.SV:
            return bool(values["speech_length"] and values["has_footage"])
        return fault != Reason.ST or self.signals.splice is not None


def fit_weights(samples: Sequence[Sample]) -> Weights:
    weights = {}
    for fault, names in SIGNALS.items():
        used = [sample for sample in samples if sample.fault in (None, fault) and sample.could_have(fault)]
        is_fake = [sample.fault is not None for sample in used]
        fakes, honest = (
            sum(s.weight for s, fake in zip(used, is_fake, strict=True) if fake == side) for side in (True, False)
        )
        fitted = LogisticRegression(
            C=REGULARISATION, class_weight={False: HONEST_WEIGHT[fault] * fakes / honest, True: 1}
        ).fit(
            [[sample.signals.values[name] for name in names] for sample in used],
            is_fake,
            [sample.weight for sample in used],
        )
        values = [*fitted.coef_[0].round(2).tolist(), round(float(fitted.intercept_[0]), 2)]
        weights[fault.name] = dict(zip([*names, "bias"], values, strict=True))
    return weights
