"""Trains `evidence.cutter` on the package's own titles."""

import random
from collections.abc import Sequence

import torch
from safetensors.torch import save_file
from sklearn.metrics import precision_recall_fscore_support
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm.auto import trange

from ..data.cut_titles import CutTitle, cut_titles
from ..evidence.cutter import WEIGHTS, Cut, Cutter, word_states

EPOCHS, TITLES_IN_A_STEP, LEARNING_RATE, WEIGHT_DECAY, MAX_GRAD_NORM = 10, 32, 3e-3, 0.05, 5

Batch = tuple[Tensor, Tensor]  # the words' states (B, W, D), and whether each cut is clean (B, W, W, cuts)


def train_cutter() -> dict[str, tuple[float, float]]:
    """Writes its weights, and returns each cut's precision and recall on the validation titles."""
    torch.manual_seed(0)
    cutter, rng, batches = Cutter(), random.Random(0), _batches(cut_titles("train"))
    optimizer = torch.optim.AdamW(cutter.parameters(), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, EPOCHS * len(batches), pct_start=0.1)
    for _ in trange(EPOCHS, desc="Training the cutter"):
        for batch in rng.sample(batches, len(batches)):
            (binary_cross_entropy_with_logits(*_runs(cutter, batch), reduction="sum") / TITLES_IN_A_STEP).backward()
            torch.nn.utils.clip_grad_norm_(cutter.parameters(), MAX_GRAD_NORM)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    save_file({name: weight.half() for name, weight in cutter.eval().state_dict().items()}, WEIGHTS)
    logits, labels = zip(*(_runs(cutter, batch) for batch in _batches(cut_titles("validation"))), strict=True)
    precisions, recalls, *_ = precision_recall_fscore_support(torch.cat(labels), torch.cat(logits) > 0, zero_division=0)
    return {cut.name: (float(precisions[cut]), float(recalls[cut])) for cut in Cut}


def _runs(cutter: Cutter, batch: Batch) -> tuple[Tensor, Tensor]:
    """The logits and the labels (runs, cuts)."""
    states, labels = batch
    firsts, lasts = torch.triu_indices(*labels.shape[1:3])
    return cutter(states)[:, firsts, lasts].flatten(0, 1), labels[:, firsts, lasts].flatten(0, 1)


def _batches(titles: Sequence[CutTitle]) -> list[Batch]:
    """Each has titles of one length, from all over the file."""
    batches = []
    for length in sorted({len(title.words) for title in titles}):
        alike = [title for title in titles if len(title.words) == length]
        steps = 1 + (len(alike) - 1) // TITLES_IN_A_STEP
        for own in (alike[step::steps] for step in range(steps)):
            labels = torch.zeros(len(own), length, length, len(Cut))
            for row, title in enumerate(own):
                for place in title.cuts:
                    labels[row][place] = 1
            batches.append((word_states([title.words for title in own]), labels))
    return batches
