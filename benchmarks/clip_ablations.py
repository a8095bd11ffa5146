"""Compares IVOD and AMFM where they see real pictures: on counterfactuals made from real clips, in two folds by clip.

python benchmarks/clip_ablations.py DATA/videos

Each model learns to explain one half of the clips and is tried on the other. It gets no verdict to follow, so its
explanation has to tell an honest post from each kind of fake.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from transformers import set_seed

from modeling_cife.core.labels import IGNORE
from modeling_cife.data.examples import Example
from modeling_cife.dictionaries.dictionary import Dictionary
from modeling_cife.dictionaries.notes import Note
from modeling_cife.evaluation.metrics import Rouge
from modeling_cife.evaluation.scores import bootstrap
from modeling_cife.evidence.vocabulary import keywords
from modeling_cife.perception.perceiver import Perceiver
from modeling_cife.perception.store import PREPARED_FOLDER
from modeling_cife.runtime import pretrained
from modeling_cife.training.arguments import CifeTrainingArguments
from modeling_cife.training.assembly import build_model, read_recipe
from modeling_cife.training.counterfactuals import FAKES, HonestPost, make_counterfactuals
from modeling_cife.training.rows import encode_examples
from modeling_cife.training.trainer import CifeTrainer

KINDS = ("honest", *dict.fromkeys(FAKES))
TRAINING_EXAMPLES = 320
AMFM = f"backbone=amfm,frame_encoder={pretrained.RESNET}"
RUNS = {
    "MRGT": "use_ivod=false",
    "MRGT with IVOD": "use_ivod=true",
    "AMFM": f"{AMFM},use_ivod=false",
    "AMFM with IVOD": f"{AMFM},use_ivod=true",
}
COLUMNS = ("ROUGE-L", "Loss", "Explanations changed by other visuals, %", "Loss added by other visuals")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path)
    folder = parser.parse_args().videos
    perceiver = Perceiver(frame_encoder=pretrained.RESNET, cache=PREPARED_FOLDER, detect_everywhere=True)
    entries = json.loads((folder / "clips.json").read_bytes())
    posts = [HonestPost(entry["fitting"], perceiver(folder / entry["file"]), entry["twisted"]) for entry in entries]

    folds = [(posts[fold::2], posts[1 - fold :: 2]) for fold in (0, 1)]
    measured = {name: np.concatenate([run(name, *fold) for fold in folds]) for name in RUNS}
    for name, plain in (("MRGT with IVOD", "MRGT"), ("AMFM with IVOD", "AMFM"), ("AMFM", "MRGT")):
        measured[f"{name} less {plain}"] = measured[name] - measured[plain]
    print(f"\n| Run | {' | '.join(COLUMNS)} |\n{'|---' * (1 + len(COLUMNS))}|")
    for name, clips in measured.items():
        found = bootstrap(lambda i, c=clips: dict(zip(COLUMNS, c[i].mean(0), strict=True)), [np.arange(len(clips))])
        cells = [f"{found[k]:.3f} ({low:.3f} to {high:.3f})" for k, (low, high) in found["intervals"].items()]
        print(f"| {name} | {' | '.join(cells)} |")


def run(name: str, train: list[HonestPost], test: list[HonestPost]) -> np.ndarray:
    """`COLUMNS` for each held-out clip."""
    config, processor = read_recipe(None, f"use_verdict=false,use_ieam=false,{RUNS[name]}")
    if not config.frame_encoder:
        train, test = ([replace(p, clip=replace(p.clip, frames=[])) for p in posts] for posts in (train, test))
    set_seed(0)
    notes = [Note(post.title, keywords(post.clip.description)) for post in train]
    dictionary = Dictionary.build(notes, [post.clip for post in train], config, processor.sentence_encoder)
    model = build_model(".", config, processor, dictionary)
    before = {key: value.clone() for key, value in model.state_dict().items() if key.endswith("_projection.weight")}
    with TemporaryDirectory() as folder:
        rows = encode_examples(unbriefed(train, TRAINING_EXAMPLES), processor)
        CifeTrainer(
            model, processor, CifeTrainingArguments(folder, num_train_epochs=1, save_strategy="no"), rows
        ).train()
    for key, value in before.items():
        print(f"{name}: {key} moved by {(model.state_dict()[key] - value).norm() / value.norm():.1%} of its norm")

    def trial(examples: list[Example]) -> tuple[list[str], np.ndarray]:
        batch = processor.collate(encode_examples(examples, processor))
        with torch.no_grad():
            losses = model.eval()(**batch).row_losses / batch["labels"].ne(IGNORE).sum(1)
        return processor.batch_decode(model.generate(**batch, max_length=90), skip_special_tokens=True), losses.numpy()

    pool, by_clip = unbriefed(test, 40 * len(test)), []
    for post, other in zip(test, test[1:] + test[:1], strict=True):
        own = {(e.verdict, e.reason): e for e in pool if e.case.clip.shots is post.clip.shots}
        by_clip.append([(example, with_visuals(example, other)) for example in own.values()])
    examples, altered = map(list, zip(*(pair for pairs in by_clip for pair in pairs), strict=True))
    (texts, losses), (other_texts, other_losses) = trial(examples), trial(altered)
    rouge = 100 * Rouge().measure(texts, [example.explanation for example in examples])[:, -1]
    values = np.stack([rouge, losses, 100 * (np.array(texts) != np.array(other_texts)), other_losses - losses], 1)
    return np.stack([part.mean(0) for part in np.split(values, np.cumsum([len(pairs) for pairs in by_clip])[:-1])])


def unbriefed(posts: list[HonestPost], count: int) -> list[Example]:
    """With no findings given, the model has to read the clip."""
    return [replace(e, case=replace(e.case, brief=None)) for e in make_counterfactuals(posts, count, KINDS)]


def with_visuals(example: Example, other: HonestPost) -> Example:
    """The same words over another clip's regions and frames."""
    clip = replace(example.case.clip, regions=other.clip.regions, frames=other.clip.frames)
    return replace(example, case=replace(example.case, clip=clip))


if __name__ == "__main__":
    main()
