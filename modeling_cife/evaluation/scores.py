"""A system's scores on a split: overall and by aspect, with bootstrap intervals, alone or paired with another's."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from ..core.labels import ASPECTS
from .invention import invented
from .metrics import Bleu, Meteor, Rouge, SentBert
from .wordnet import find_wordnet

RESAMPLES = 1000
CALIBRATION_BINS = 10
NO_ASPECT = -1

Scores = dict[str, float]


class Scored:
    """Results beside their rows. A result needs an `explanation`, and may have a `score`, a `verdict` and an aspect.

    A figure that the results give no ground for is left out, as METEOR is on a machine without WordNet.
    """

    def __init__(self, rows: Sequence[dict[str, Any]], results: Sequence[dict[str, Any]]) -> None:
        pairs = list(zip(rows, results, strict=True))
        self.aspects = np.array([_index(row["aspect"]) for row in rows])
        self.named = np.array([_index(likeliest_aspect(result)) for result in results])
        self.invents = np.array([_invents(*pair) for pair in pairs])
        self.suspicion = np.array([result.get("score") for result in results], dtype=float)
        self.verdicts = np.array([result.get("verdict") or "" for result in results])
        self.place = (self.aspects >= 0).cumsum() - 1  # of each fake among the fakes
        fakes = [(result["explanation"], row["annotation"]) for row, result in pairs if row["aspect"]]
        metrics = [Bleu(), Rouge(), *([Meteor()] if find_wordnet() else []), SentBert()] if fakes else []
        self.measured = [(metric, metric.measure(*map(list, zip(*fakes, strict=True)))) for metric in metrics]

    def scores(self, chosen: np.ndarray | None = None, aspect: int | None = None) -> Scores:
        """The figures of the `chosen` rows. For one `aspect`, honest rows serve only as the other side of verdicts."""
        chosen = np.arange(len(self.aspects)) if chosen is None else chosen
        is_fake = self.aspects[chosen] >= 0
        fakes, honest = chosen[is_fake], chosen[~is_fake]
        scores = {"invented": float(self.invents[chosen if aspect is None else fakes].mean())}
        for metric, measured in self.measured:
            scores |= metric.summarise(measured[self.place[fakes]])
        if len(fakes) and (self.named >= 0).any():
            scores["aspect_accuracy"] = float((self.named[fakes] == self.aspects[fakes]).mean())
            if aspect is None:
                scores["aspect_macro_f1"] = macro_f1(self.aspects[fakes], self.named[fakes])
        if len(fakes) and len(honest) and np.ptp(self.suspicion) > 0:
            scores |= verdict_scores(is_fake, self.suspicion[chosen])
        if (self.verdicts != "").all():
            groups = {"fakes_caught": fakes, "honest_accused": honest if aspect is None else honest[:0]}
            scores |= {
                k: float((self.verdicts[rows] == "misleading").mean()) for k, rows in groups.items() if len(rows)
            }
        return scores

    def less(self, other: "Scored", aspect: int | None = None) -> Callable[[np.ndarray], Scores]:
        """The differences from another system's figures, as a function of the chosen rows."""

        def difference(chosen: np.ndarray) -> Scores:
            ours, theirs = self.scores(chosen, aspect), other.scores(chosen, aspect)
            return {name: value - theirs[name] for name, value in ours.items() if name in theirs}

        return difference

    def report(self, against: "Scored | None" = None) -> dict[str, Any]:
        """Every figure with its 95% interval. With another system on the same rows, the paired differences too."""

        def section(aspect: int | None) -> dict[str, Any]:
            fakes = np.flatnonzero(self.aspects >= 0 if aspect is None else self.aspects == aspect)
            strata = fakes, np.flatnonzero(self.aspects < 0)
            found = {"fakes": len(fakes), **bootstrap(lambda chosen: self.scores(chosen, aspect), strata)}
            return found | {"difference": bootstrap(self.less(against, aspect), strata)} if against else found

        by_aspect = {name: section(index) for index, name in enumerate(ASPECTS) if index in self.aspects}
        return {"rows": len(self.aspects), **section(None), "aspects": by_aspect}


def bootstrap(measure: Callable[[np.ndarray], Scores], strata: Sequence[np.ndarray]) -> dict[str, Any]:
    """The figures of all the indices in `strata`, and their `intervals` from resampling within each stratum."""
    rng, scores = np.random.default_rng(0), measure(np.concatenate(strata))
    draws = [measure(np.concatenate([rng.choice(rows, len(rows)) for rows in strata])) for _ in range(RESAMPLES)]
    intervals = {name: np.percentile([draw[name] for draw in draws], [2.5, 97.5]).tolist() for name in scores}
    return {**scores, "intervals": intervals}


# scikit-learn has AUC and F1 too, but checks its input for milliseconds, and a report calls them 5,000 times.
def verdict_scores(is_fake: np.ndarray, suspicion: np.ndarray) -> Scores:
    """AUC, the Brier score, and the expected calibration error over bins of equal width."""
    fakes, errors = is_fake.sum(), suspicion - is_fake
    auc = (rankdata(suspicion)[is_fake].mean() - (fakes + 1) / 2) / (len(is_fake) - fakes)
    bins = np.minimum(suspicion * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    ece = np.abs(np.bincount(bins, errors)).sum() / len(errors)
    return {"auc": float(auc), "brier": float(np.square(errors).mean()), "ece": float(ece)}


def macro_f1(truth: np.ndarray, named: np.ndarray) -> float:
    right, true, said = (
        np.bincount(aspects[aspects >= 0], minlength=len(ASPECTS)) for aspects in (truth[truth == named], truth, named)
    )
    return float((2 * right[true + said > 0] / (true + said)[true + said > 0]).mean())


def likeliest_aspect(result: dict[str, Any]) -> str | None:
    """Whatever the verdict. A model with no aspect output gives all four the same score."""
    shares = result.get("aspect_scores") or {}
    return max(shares, key=shares.__getitem__) if len(set(shares.values())) > 1 else result.get("aspect")


def _index(aspect: str | None) -> int:
    return ASPECTS.index(aspect) if aspect else NO_ASPECT


def _invents(row: dict[str, Any], result: dict[str, Any]) -> bool:
    inputs = {name: f"{row[name] or ''} {result.get(name) or ''}" for name in ("transcript", "description")}
    return bool(invented(row["title"], result | inputs | {"evidence": result.get("evidence") or []}))
