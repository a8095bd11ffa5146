"""Measures the default model on real clips, with the comparison's weights cross-validated by clip.

python benchmarks/real_clips.py DATA [--save-weights] [--output results.jsonl]

DATA holds videos/ and fmnv/. Every clip is judged by weights that were fitted without it.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from baselines import corpus_classifier, entailment_and_similarity
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score
from tqdm import tqdm
from transformers import pipeline
from trials import FAULT_OF, Trial, clip_trials, transcript_trials, written_trials

from modeling_cife import TASK
from modeling_cife.evaluation.invention import invented
from modeling_cife.evidence.case import plain
from modeling_cife.evidence.comparison import WEIGHTS_FILE
from modeling_cife.evidence.similarity import Meanings
from modeling_cife.labels import CONSISTENT_BELOW, MISLEADING_ABOVE
from modeling_cife.perception.store import PREPARED_FOLDER
from modeling_cife.training.calibration import Sample, fit_weights

# The groups that are fitted on. Real clips count for more than text.
FIT_WEIGHTS = {"clips": 1.0, "more titles": 1.0, "as text": 0.3, "written": 0.2, "transcripts, train": 0.3}
RESAMPLES = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--save-weights", action="store_true", help="make the fit on all clips the package's default")
    parser.add_argument("--output", type=Path)
    arguments = parser.parse_args()

    explain = pipeline(TASK)
    explain.processor.cache = PREPARED_FOLDER
    processor, comparer = explain.processor, explain.processor.comparer
    trials = [*clip_trials(arguments.data / "videos", processor.perceiver), *written_trials()]
    trials += [trial for split in ("train", "test") for trial in transcript_trials(arguments.data / "fmnv", split)]
    trials = [replace(trial, title=plain(trial.title)) for trial in trials]
    meanings = [Meanings.embed(trial.title, trial.clip, processor.sentence_encoder) for trial in trials]
    signals = [
        comparer.measure(trial.title, trial.clip, meaning)
        for trial, meaning in zip(tqdm(trials, desc="Measuring"), meanings, strict=True)
    ]
    samples = [
        (trial.name, Sample(measured, FAULT_OF[trial.kind], FIT_WEIGHTS[trial.group]))
        for trial, measured in zip(trials, signals, strict=True)
        if trial.group in FIT_WEIGHTS
    ]
    if arguments.save_weights:
        WEIGHTS_FILE.write_text(json.dumps(fit_weights([sample for _, sample in samples]), indent=2) + "\n")

    held_out = {trial.name for trial in trials if trial.group == "clips"}
    without = {left: fit_weights([sample for name, sample in samples if name != left]) for left in (*held_out, None)}
    results: dict[str, list[tuple[Trial, dict[str, Any]]]] = {}
    for trial, meaning, measured in zip(tqdm(trials, desc="Judging"), meanings, signals, strict=True):
        if trial.group not in ("written", "transcripts, train"):
            weights = without.get(trial.name, without[None])
            case = replace(comparer, weights=weights)(
                trial.title, trial.clip, meaning, trial.group == "clips", measured
            )
            result = explain.explain_cases([case])[0] if trial.group == "clips" else {"score": max(case.suspicions)}
            results.setdefault(trial.group, []).append((trial, result))
    for baseline in (entailment_and_similarity, corpus_classifier):
        results[f"clips, by {baseline.__name__}"] = [
            (trial, {"score": baseline(trial.title, trial.clip, explain)})
            for trial, _ in tqdm(results["clips"], desc="Baseline")
        ]
    for group, pairs in results.items():
        report(group, pairs)
    if arguments.output:
        lines = [
            {"clip": t.name, "kind": t.kind, "title": t.title, "span": t.span, **result}
            for t, result in results["clips"]
        ]
        arguments.output.write_text("".join(json.dumps(line) + "\n" for line in lines))


def report(group: str, pairs: list[tuple[Trial, dict[str, Any]]]) -> None:
    print(f"\n{group}\n| Posts | AUC against fitting | Consistent | Unsure | Misleading |\n|---|---|---|---|---|")
    for kind in FAULT_OF:
        if scores := [result["score"] for trial, result in pairs if trial.kind == kind]:
            consistent, misleading = [s < CONSISTENT_BELOW for s in scores], [s > MISLEADING_ABOVE for s in scores]
            unsure = len(scores) - sum(consistent) - sum(misleading)
            area = "" if kind == "fitting" else auc([pair for pair in pairs if pair[0].kind in ("fitting", kind)])
            print(f"| {kind} | {area} | {share(consistent)} | {unsure} | {share(misleading)} |")
    if group == "clips":
        print(
            "Top frame evidence inside the splice:", share([points_at(t.span, result) for t, result in pairs if t.span])
        )
        print(
            "Explanations with an invented name or number:",
            share([bool(invented(t.title, result)) for t, result in pairs]),
        )


def points_at(span: tuple[float, float], result: dict[str, Any]) -> bool:
    frames = [item for item in result["evidence"] if item["source"] == "frame"]
    return bool(frames) and span[0] <= (frames[0]["start"] + frames[0]["end"]) / 2 <= span[1]


def share(flags: Sequence[bool]) -> str:
    """A count with its 95% Wilson interval."""
    low, high = binomtest(sum(flags), len(flags)).proportion_ci(method="wilson")
    return f"{sum(flags)} of {len(flags)} ({low:.0%} to {high:.0%})"


def auc(pairs: list[tuple[Trial, dict[str, Any]]]) -> str:
    """With a 95% interval from resampling whole clips."""
    is_fake, scores = [trial.kind != "fitting" for trial, _ in pairs], [result["score"] for _, result in pairs]
    names, clip_of = np.unique([trial.name for trial, _ in pairs], return_inverse=True)
    draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), RESAMPLES)
    low, high = np.percentile(
        [roc_auc_score(is_fake, scores, sample_weight=draw[clip_of]) for draw in draws], [2.5, 97.5]
    )
    return f"{roc_auc_score(is_fake, scores):.3f} ({low:.2f} to {high:.2f})"


if __name__ == "__main__":
    main()
