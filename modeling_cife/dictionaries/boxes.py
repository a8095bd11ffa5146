"""Labelled boxes in COCO's format, on which IVOD is trained and measured."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import torch
from PIL import Image
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn
from torchvision.ops import box_convert, box_iou
from tqdm.auto import tqdm

from ..core.errors import InputError
from ..model.ivod import Ivod
from ..perception.objects import Detector

MIN_OVERLAP = 0.5
PREDICTOR_STEPS = 100


@dataclass(frozen=True)
class LabelledRegions:
    """`company` (regions, classes) marks the classes labelled in each region's photo, and `photos` are hashes."""

    features: Tensor
    probabilities: Tensor
    classes: Tensor
    company: Tensor
    photos: list[str]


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
    if not photos:
        raise InputError(f"{path}: no photo with boxes {'has' if held_out else 'lacks'} the coco_split val2017")
    found = []
    hashes: list[str] = []
    for photo in tqdm(photos, desc="Detecting objects"):
        try:
            with Image.open(file := path.parent / "images" / photo["file_name"]) as image:
                regions = detector(image.convert("RGB"), threshold=0.05)
        except OSError as error:
            raise InputError(f"{file}: cannot read it as a picture ({error.strerror or error})") from error
        truth, classes = zip(*boxes[photo["id"]], strict=True)
        company = torch.bincount(torch.tensor(classes), minlength=len(detector.labels)) > 0
        proposed = torch.tensor([region.box for region in regions]).view(-1, 4)
        overlap = box_iou(box_convert(torch.tensor(truth), "xywh", "xyxy"), proposed)
        for box, index in zip(*linear_sum_assignment(overlap, maximize=True), strict=True):
            if overlap[box, index] >= MIN_OVERLAP:
                region = regions[index]
                found.append((region.feature, region.probabilities, torch.tensor(classes[box]), company))
        hashes += [hashlib.sha256(file.read_bytes()).hexdigest()] * (len(found) - len(hashes))
    if not found:
        raise InputError(f"{path}: the detector found none of its boxes")
    features, probabilities, labels, company = map(torch.stack, zip(*found, strict=True))
    return LabelledRegions(features, probabilities, labels, company, hashes)


def fit_predictor(ivod: Ivod, regions: LabelledRegions, classifier: tuple[Tensor, Tensor]) -> None:
    """Train IVOD's adapter and predictor over its filled Z. They start as the detector's own classifier."""
    weight, bias = classifier
    with torch.no_grad():
        ivod.predictor.weight.copy_(torch.cat([weight, torch.zeros_like(weight)], dim=1))
        ivod.predictor.bias.copy_(bias)
    optimizer = torch.optim.Adam(ivod.requires_grad_(True).parameters(), lr=1e-4)
    for _ in range(PREDICTOR_STEPS):
        _, logits = ivod(nn.functional.dropout(regions.features, 0.1), regions.probabilities)
        nn.functional.cross_entropy(logits, regions.classes).backward()
        optimizer.step()
        optimizer.zero_grad()
    ivod.requires_grad_(False)
