"""Builds what a model holds before the Trainer starts: Z with its predictor, C, and the reader's word weights."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from PIL import Image
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torchvision.ops import box_convert, box_iou
from tqdm.auto import tqdm

from ..errors import InputError
from ..interventions.ivod import Ivod
from ..perception.objects import Detector
from ..verdict import Reader

MIN_OVERLAP = 0.5
PREDICTOR_STEPS = 100
ABSENT_CLASS_LOGIT = -30.0


@dataclass(frozen=True)
class LabelledRegions:
    features: Tensor
    probabilities: Tensor
    classes: Tensor


def label_regions(folder: str | Path, detector: Detector, held_out: bool = False) -> LabelledRegions:
    """The detector's regions that match the boxes of a COCO-format folder (`annotations.json` and `images/`).

    Photos whose `coco_split` is `val2017` are held out for measuring.
    """
    path = Path(folder) / "annotations.json"
    try:
        coco = json.loads(path.read_bytes())
        names = {category["id"]: category["name"].lower() for category in coco["categories"]}
        boxes: dict[int, list[tuple[list[float], int]]] = {}
        for box in coco["annotations"]:
            if not box.get("iscrowd") and (name := names[box["category_id"]]) in detector.labels:
                boxes.setdefault(box["image_id"], []).append((box["bbox"], detector.labels.index(name)))
        photos = [p for p in coco["images"] if p["id"] in boxes and (p.get("coco_split") == "val2017") == held_out]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: cannot read it as COCO annotations ({error!r})") from error
    found = []
    for photo in tqdm(photos, desc="Detecting objects"):
        with Image.open(path.parent / "images" / photo["file_name"]) as image:
            regions = detector(image.convert("RGB"), threshold=0.05)
        truth, classes = zip(*boxes[photo["id"]], strict=True)
        proposed = torch.tensor([region.box for region in regions]).view(-1, 4)
        overlap = box_iou(box_convert(torch.tensor(truth), "xywh", "xyxy"), proposed)
        for box, index in zip(*linear_sum_assignment(overlap, maximize=True), strict=True):
            if overlap[box, index] >= MIN_OVERLAP:
                found.append((regions[index].feature, regions[index].probabilities, torch.tensor(classes[box])))
    if not found:
        raise InputError(f"{path}: the detector found none of its boxes")
    return LabelledRegions(*map(torch.stack, zip(*found, strict=True)))


def fit_ivod(ivod: Ivod, regions: LabelledRegions, class_categories: Tensor, classifier: tuple[Tensor, Tensor]) -> None:
    """Fill Z, then train the adapter and the predictor. They start as the detector's own classifier."""
    weight, bias = classifier
    with torch.no_grad():
        ivod.class_categories.copy_(class_categories)
        ivod.add_regions(regions.features, class_categories[regions.classes])
        ivod.predictor.weight.copy_(torch.cat([weight, torch.zeros_like(weight)], dim=1))
        ivod.predictor.bias.copy_(bias)
    optimizer = torch.optim.Adam(ivod.requires_grad_(True).parameters(), lr=1e-4)
    for _ in range(PREDICTOR_STEPS):
        _, logits = ivod(nn.functional.dropout(regions.features, 0.1), regions.probabilities)
        nn.functional.cross_entropy(logits, regions.classes).backward()
        optimizer.step()
        optimizer.zero_grad()
    ivod.requires_grad_(False)


def fit_word_weights(reader: Reader, rows: Sequence[dict[str, Tensor]]) -> None:
    """Fit the reader's logistic regression on encoded, labelled rows. A class that no row has is never predicted."""
    tokens = [(row["input_ids"][None], row["segment_ids"][None]) for row in rows]
    frequency = sum(((reader.token_counts(*pair)[0] > 0).float() for pair in tokens), torch.zeros_like(reader.idf))
    reader.idf.copy_((((1 + len(rows)) / (1 + frequency)).log() + 1) * (frequency > 1))
    features = sparse.vstack(
        [
            sparse.csr_array(reader.word_features(*pair, row["similarities"][None]))
            for pair, row in zip(tokens, rows, strict=True)
        ]
    ).tocsc()
    labels = [int(row["class_labels"]) for row in rows]
    classes = sorted(set(labels))
    reader.word_weight.zero_()
    reader.word_bias.fill_(ABSENT_CLASS_LOGIT)[classes] = 0
    if len(classes) > 1:
        used = torch.tensor(features.indptr).diff().nonzero()[:, 0]
        fitted = LogisticRegression(C=10, class_weight="balanced", max_iter=1000).fit(features[:, used.numpy()], labels)
        targets = torch.tensor(classes[-len(fitted.coef_) :])  # two classes share one row of weights
        reader.word_weight[targets[:, None], used] = torch.from_numpy(fitted.coef_).float()
        reader.word_bias[targets] = torch.from_numpy(fitted.intercept_).float()
