"""Measures IVOD on the held-out photos of a COCO-format folder, against the same adapter without the intervention.

python benchmarks/objects.py DATA/objects
"""

import argparse

import numpy as np
import torch
from sklearn.metrics import silhouette_samples
from torch import Tensor

from modeling_cife import STARTER, CifeConfig, CifeProcessor
from modeling_cife.dictionaries.boxes import LabelledRegions, fit_predictor, label_regions
from modeling_cife.evaluation.scores import bootstrap
from modeling_cife.evidence.vocabulary import nearest_categories
from modeling_cife.model.ivod import Ivod
from modeling_cife.perception.objects import Detector, load_detector

SEEDS = range(3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boxes")
    folder, config = parser.parse_args().boxes, CifeConfig.from_pretrained(STARTER)
    detector, processor = load_detector(config.detector), CifeProcessor.from_pretrained(STARTER)
    train, test = (label_regions(folder, detector, held_out) for held_out in (False, True))
    categories = nearest_categories(detector.labels, processor.categories, processor.sentence_encoder)
    print(f"{len(train.classes)} training boxes fill {len(categories[train.classes].unique())} categories")

    measured = {"Detector": measure(test.features, test.probabilities, test.classes)}
    for name, weight in (("Adapter alone", 0.0), ("IVOD", config.confounder_weight)):
        runs = [fit(train, detector, categories, config.num_categories, weight, seed) for seed in SEEDS]
        measured[name] = np.mean([measure(*run(test.features, test.probabilities), test.classes) for run in runs], 0)
    measured["IVOD less adapter alone"] = measured["IVOD"] - measured["Adapter alone"]

    photo_of = np.unique(test.photos, return_inverse=True)[1]
    for title, chosen in (("All", np.ones(len(photo_of), bool)), ("Outside their usual company", unusual(train, test))):
        print(f"\n{title}: {chosen.sum()} boxes\n| | Accuracy, % | Silhouette |\n|---|---|---|")
        for name, values in measured.items():
            print(f"| {name} | {' | '.join(means(values[chosen], photo_of[chosen]))} |")


def fit(train: LabelledRegions, detector: Detector, categories: Tensor, size: int, weight: float, seed: int) -> Ivod:
    torch.manual_seed(seed)
    ivod = Ivod(train.features.shape[1], len(categories), size, weight)
    ivod.class_categories.copy_(categories)
    ivod.add_regions(train.features, categories[train.classes])
    fit_predictor(ivod, train, detector.classifier)
    return ivod


def measure(features: Tensor, scores: Tensor, classes: Tensor) -> np.ndarray:
    """For each box: 100 if it is labelled right, and its silhouette, by cosine, among the true classes."""
    return np.stack([100 * (scores.argmax(-1) == classes), silhouette_samples(features, classes, metric="cosine")], 1)


def unusual(train: LabelledRegions, test: LabelledRegions) -> np.ndarray:
    """The boxes whose photo lacks the class that theirs is most often seen with, in at least half of its photos."""
    photos = torch.stack(list(dict(zip(train.photos, train.company, strict=True)).values())).float()
    share, companion = ((photos.T @ photos).fill_diagonal_(0) / photos.sum(0).clamp(min=1)[:, None]).max(-1)
    is_alone = ~test.company[torch.arange(len(test.classes)), companion[test.classes]]
    return (is_alone & (share[test.classes] >= 0.5)).numpy()


def means(values: np.ndarray, photo_of: np.ndarray) -> list[str]:
    """With 95% intervals from resampling whole photos."""

    def over(photos: np.ndarray) -> dict[str, float]:
        weights = np.bincount(photos, minlength=photo_of.max() + 1)[photo_of]
        return dict(zip((".1f", ".3f"), np.average(values, 0, weights), strict=True))

    found = bootstrap(over, [np.unique(photo_of)])
    return [f"{found[form]:{form}} ({low:{form}} to {high:{form}})" for form, (low, high) in found["intervals"].items()]


if __name__ == "__main__":
    main()
