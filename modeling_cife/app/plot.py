"""`cife plot`: the paper's pictures."""

from argparse import Namespace
from collections import Counter
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.extras import needing
from ..core.labels import ASPECTS
from ..data.fakeve import load_fakeve
from ..dictionaries.boxes import label_regions
from ..evaluation.predictions import read_predictions
from ..evaluation.scores import likeliest_aspect
from ..modeling_cife import CifeForExplanationGeneration
from ..perception.objects import load_detector
from ..processing_cife import CifeProcessor
from .loading import check_device, check_model

FORMATS = (".png", ".svg", ".pdf")
CLASSES_SHOWN = 10
REGIONS_OF_A_CLASS = 60
ROWS_SHOWN = 4


def run(arguments: Namespace) -> int:
    if arguments.output.suffix.lower() not in FORMATS:
        raise InputError(f"{arguments.output}: the name must end in one of {', '.join(FORMATS)}")
    if arguments.output.exists():
        raise InputError(f"{arguments.output}: it exists; choose another name")
    with needing("research"):
        from ..evaluation import plots

    inputs = {"categories": _categories, "aspects": _aspects, "regions": _regions, "explanations": _explanations}
    figure = getattr(plots, f"plot_{arguments.picture}")(*inputs[arguments.picture](arguments))
    figure.savefig(arguments.output, dpi=150)
    return 0


def _categories(arguments: Namespace) -> tuple[Any, ...]:
    texts = [row["description"] or row["title"] for row in load_fakeve(arguments.data)["train"]]
    return texts, CifeProcessor.from_pretrained(check_model(arguments.model)).categories


def _aspects(arguments: Namespace) -> tuple[Any, ...]:
    data, (path,) = load_fakeve(arguments.data), arguments.predictions
    fakes = [row for row in data[arguments.split] if row["aspect"]]
    named = [likeliest_aspect(result) or "" for result in read_predictions(path, fakes).values()]
    if not any(named):
        raise InputError(f"{path}: the predictions name no aspects")
    return list(data["train"]["aspect"]), [row["aspect"] for row in fakes], named


def _regions(arguments: Namespace) -> tuple[Any, ...]:
    model = CifeForExplanationGeneration.from_pretrained(check_model(arguments.model))
    regions = label_regions(
        arguments.boxes, load_detector(model.config.detector, check_device(arguments.device)), held_out=True
    )
    common = [label for label, _ in Counter(regions.classes.tolist()).most_common(CLASSES_SHOWN)]
    shown = [i for label in common for i in (regions.classes == label).nonzero()[:REGIONS_OF_A_CLASS, 0].tolist()]
    if len(shown) < 3:
        raise InputError(f"{arguments.boxes}: too few boxes to draw")
    after = model.recognise(regions.features[shown], regions.probabilities[shown])[0]
    return (
        regions.features[shown].numpy(),
        after.numpy(),
        [model.config.object_labels[c] for c in regions.classes[shown]],
    )


def _explanations(arguments: Namespace) -> tuple[Any, ...]:
    fakes = {row["video_id"]: row for row in load_fakeve(arguments.data)[arguments.split] if row["aspect"]}
    by_aspect = ([key for key, row in fakes.items() if row["aspect"] == aspect] for aspect in ASPECTS)
    ids = arguments.ids or [key for keys in zip_longest(*by_aspect) for key in keys if key][:ROWS_SHOWN]
    if unknown := [key for key in ids if key not in fakes]:
        raise InputError(f"{unknown[0]!r} is not a fake of the {arguments.split} split")
    rows = [fakes[key] for key in dict.fromkeys(ids)]
    stems = [Path(path).stem for path in arguments.predictions]
    names = stems if len(set(stems)) == len(stems) else arguments.predictions
    return rows, {
        name: [result["explanation"] for result in read_predictions(path, rows).values()]
        for name, path in zip(names, arguments.predictions, strict=True)
    }
