"""SmolVLM2 untuned, with LoRA, and with LoRA and CIFE, on the corpus and on real clips.

python benchmarks/vision_language.py DATA OUT [--only RUN ...]

It trains on the corpus and on every second clip, and is tried on the test split and on the other clips. What is already
in OUT is not done again.
"""

import argparse
import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from shutil import copytree
from typing import Any

from trials import Trial, all_trials

from modeling_cife import STARTER, load_fakeve
from modeling_cife.app.evaluate import load_untuned, with_interval
from modeling_cife.app.loading import load_pipeline
from modeling_cife.evaluation.invention import invented
from modeling_cife.evaluation.scores import Scored
from modeling_cife.perception.store import PREPARED_FOLDER
from modeling_cife.posts import Post
from modeling_cife.training.arguments import parse_arguments
from modeling_cife.training.assembly import read_recipe
from modeling_cife.training.recipe import train
from modeling_cife.training.rows import explain_rows

RECIPE = str(Path(__file__).parents[1] / "hub_configs" / "cife-smolvlm")
OVERRIDES = {"lora": "use_ivod=false,use_ieam=false", "cife": "use_ivod=true,use_ieam=true"}
RUNS = ("untuned", *OVERRIDES)
FIGURES = ("bleu1", "bleu4", "rouge2", "rougeL", "meteor", "sentbert", "auc", "honest_accused", "invented")
# The words by which a trained explanation, outside its quotations, argues each verdict.
ARGUES = {"consistent": "supports it", "unsure": "too little", "misleading": "otherwise|something else|cut in"}
DENIES = r"(?i)^no\b|(not|n't) (\w+ )?(fit|match|relat|accurate|reflect)|mislead|unrelated to"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", nargs="+", choices=RUNS, default=RUNS)
    arguments = parser.parse_args()
    data, out = arguments.data, arguments.out
    seen = json.loads((data / "videos" / "clips.json").read_bytes())[::2]
    for run in arguments.only:
        if run in OVERRIDES and not (out / run / "model.safetensors").exists():
            flags = f"--config_overrides {OVERRIDES[run]} --allow_missing_videos --num_train_epochs 1 --save_steps 50"
            flags += " --judge_epochs 0"
            folders = ["--config", RECIPE, "--data", str(with_clips(data, seen, out / run / "data"))]
            train(*parse_arguments([*folders, "--output_dir", str(out / run), *flags.split()]))

    rows, corpus, clips = load_fakeve(data / "fmnv")["test"].to_list(), {}, {}
    perceiver = replace(read_recipe(RECIPE)[1].perceiver, cache=PREPARED_FOLDER)
    trials = [
        trial
        for trial in all_trials(data, out / "videos", perceiver)
        if trial.source == "clips" and trial.name not in {entry["file"] for entry in seen}
    ]
    for run in arguments.only:
        if not (saved := out / f"{run}.json").exists():
            saved.write_text(json.dumps(predict(run, out, rows, trials)))
        on_corpus, clips[run] = json.loads(saved.read_bytes())
        corpus[run] = Scored(rows, on_corpus)

    print(f"| Run | {' | '.join(FIGURES)} | ROUGE-L less the row above |")
    for (run, scored), above in zip(corpus.items(), [None, *corpus.values()], strict=False):
        found = scored.report(above)
        gain = with_interval(found.get("difference", {}), "rougeL")
        print(f"| {run} | {' | '.join(with_interval(found, name) for name in FIGURES)} | {gain} |")
    for run, results in clips.items():
        report_clips(run, trials, results)


def with_clips(data: Path, entries: list[dict[str, Any]], folder: Path) -> Path:
    """The corpus, with each clip as two more honest rows. Training makes its fakes from them."""
    copytree(data / "fmnv", folder, dirs_exist_ok=True)
    (folder / "videos").mkdir(exist_ok=True)
    more = json.loads((STARTER.parent / "data" / "clip_titles.json").read_bytes())["titles"]
    rows = json.loads((folder / "data.json").read_bytes())
    ids = (split := folder / "data-split" / "vid_train.txt").read_text().split()
    for entry in entries:
        video = data / "videos" / entry["file"]
        for title in (entry["fitting"], more[entry["file"]]["fitting"][0]):
            ids.append(f"clip{len(ids)}")
            rows.append({"video_id": ids[-1], "label": "true", "title": title})
            (folder / "videos" / f"{ids[-1]}{video.suffix}").write_bytes(video.read_bytes())
    (folder / "data.json").write_text(json.dumps(rows))
    split.write_text("\n".join(ids))
    return folder


def predict(run: str, out: Path, rows: list[dict[str, Any]], trials: list[Trial]) -> list[list[dict[str, Any]]]:
    name = str(out / run)
    explain = load_untuned(RECIPE, dtype="bfloat16") if run == "untuned" else load_pipeline(name, dtype="bfloat16")
    if run in OVERRIDES:
        explain.model.merge_and_unload()
    explain.processor.cache = PREPARED_FOLDER
    cases = [explain.processor.examine(t.title, explain.processor.observe(Post(t.title, t.video))) for t in trials]
    on_clips = [result for at in range(0, len(cases), 5) for result in explain.explain_cases(cases[at : at + 5])]
    explain.model.config.use_reader = True
    return [list(explain_rows(rows, explain, 16).values()), on_clips]


def report_clips(run: str, trials: list[Trial], results: list[dict[str, Any]]) -> None:
    pairs = list(zip(trials, results, strict=True))
    accused = dict(Counter(trial.kind for trial, result in pairs if result["verdict"] == "misleading"))
    own_words = [re.sub('"[^"]*"', "", result["explanation"]) for result in results]
    argued = [[verdict for verdict, words in ARGUES.items() if re.search(words, text)] for text in own_words]
    agreeing = sum(verdicts == [result["verdict"]] for verdicts, result in zip(argued, results, strict=True))
    inventing = sum(bool(invented(trial.title, result)) for trial, result in pairs)
    denied = Counter(trial.kind for trial, text in zip(trials, own_words, strict=True) if re.search(DENIES, text))
    print(f"{run}: denies in other words that the title fits: {dict(denied)}")
    print(f"{run}: of {len(pairs)}, {agreeing} argue their verdict and {inventing} invent; misleading: {accused}")


if __name__ == "__main__":
    main()
