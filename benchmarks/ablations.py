"""Trains each base model with and without the interventions, on one budget, and compares them on the test split.

python benchmarks/ablations.py DATA OUT [--only NAME ...] [training flags]

The recipe is benchmarks/ablation/. A run whose predictions are in OUT is not repeated.
"""

import argparse
from pathlib import Path

import numpy as np

from cife_cli import main as cife
from modeling_cife import load_fakeve
from modeling_cife.app.evaluate import with_interval
from modeling_cife.core.labels import ASPECTS
from modeling_cife.dictionaries.dictionary import FILE_NAME
from modeling_cife.evaluation.predictions import read_predictions
from modeling_cife.evaluation.scores import Scored, bootstrap
from modeling_cife.runtime import pretrained
from modeling_cife.runtime.hardware import best_device, has_bfloat16
from modeling_cife.training.arguments import parse_arguments
from modeling_cife.training.recipe import train

RECIPE = Path(__file__).with_name("ablation")
PLAIN, FRAMES = "use_ivod=false,use_ieam=false", f"frame_encoder={pretrained.RESNET}"
# Each run's changes to the config. It is compared with the plain run of its base model.
RUNS = {
    "mrgt-plain": PLAIN,
    "mrgt-without-ivod": "use_ivod=false",
    "mrgt-without-ieam": "use_ieam=false",
    "mrgt-cife": "use_ivod=true",
    "mrgt-cife-prototypes": "ieam_reading=prototypes",
    "mrgt-cife-reweighted": "ieam_reading=reweighted",
    "haav-plain": f"backbone=haav,{FRAMES},{PLAIN}",
    "haav-cife": f"backbone=haav,{FRAMES}",
    "amfm-plain": f"backbone=amfm,{FRAMES},{PLAIN}",
    "amfm-cife": f"backbone=amfm,{FRAMES}",
}
METRICS = ("bleu1", "bleu2", "bleu3", "bleu4", "rouge1", "rouge2", "rougeL", "meteor", "sentbert")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data")
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", nargs="+", choices=RUNS, default=list(RUNS))
    arguments, flags = parser.parse_known_args()
    data, out = arguments.data, arguments.out

    if not (out / FILE_NAME).exists() and cife(["dictionary", "build", data, f"--output={out}"]):
        raise SystemExit(2)
    for name in arguments.only:
        if not (out / f"{name}.jsonl").exists():
            given = {"config": RECIPE, "config_overrides": RUNS[name], "data": data, "dictionary": out}
            train(*parse_arguments([*(f"--{k}={v}" for k, v in given.items()), f"--output_dir={out / name}", *flags]))
            speed = ["--batch_size=32", "--dtype=bfloat16" if has_bfloat16(best_device()) else "--dtype=float32"]
            cife(["evaluate", data, f"--model={out / name}", f"--output={out / name}.jsonl", *speed])

    fakes = [row for row in load_fakeve(data)["test"] if row["aspect"]]
    files = {name: file for name in RUNS if (file := out / f"{name}.jsonl").exists()}
    report({name: Scored(fakes, list(read_predictions(file, fakes).values())) for name, file in files.items()})


def report(runs: dict[str, Scored]) -> None:
    print(f"\n| Run | {' | '.join(METRICS)} |\n{'|---' * (1 + len(METRICS))}|")
    for name, run in runs.items():
        scores = run.scores()
        print(f"| {name} | {' | '.join(f'{scores.get(metric, np.nan):.1f}' for metric in METRICS)} |")
    print(f"\n| ROUGE-L less the plain run's | All | {' | '.join(ASPECTS)} |\n{'|---' * (2 + len(ASPECTS))}|")
    for name, run in runs.items():
        if (plain := runs.get(f"{name.partition('-')[0]}-plain", run)) is not run:
            groups = [run.aspects >= 0, *(run.aspects == index for index in range(len(ASPECTS)))]
            cells = [bootstrap(run.less(plain), [np.flatnonzero(rows)]) if rows.any() else {} for rows in groups]
            print(f"| {name} | {' | '.join(with_interval(cell, 'rougeL') for cell in cells)} |")


if __name__ == "__main__":
    main()
