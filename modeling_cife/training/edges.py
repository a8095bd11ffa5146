"""Fits the heads of `evidence.edges` on the package's own titles, and on what is cut from them at random."""

import random
from collections.abc import Iterator, Sequence
from itertools import product

import torch
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from torch import Tensor
from tqdm.auto import tqdm

from ..data.titles import Titled, written_titles
from ..evidence.claims import NOT_A_WORD, find_claims
from ..evidence.edges import HEADS, edge_states
from ..evidence.suggestions import MIN_CORRECTED_WORDS

INVERSE_SHRINKAGE = 0.02
TEXTS_AT_ONCE = 128
MAX_SENTENCES = 8000


def fit_edges() -> list[float]:
    """Writes the heads, and returns each one's AUC on the validation titles."""
    fits, figures = [], []
    for train, held_out in zip(*(_tasks(written_titles(split)) for split in ("train", "validation")), strict=True):
        fits.append(LogisticRegression(C=INVERSE_SHRINKAGE, class_weight="balanced", max_iter=500).fit(*train))
        figures.append(float(roc_auc_score(held_out[1], fits[-1].decision_function(held_out[0]))))
    weight = torch.cat([torch.from_numpy(fit.coef_) for fit in fits]).float()
    bias = torch.cat([torch.from_numpy(fit.intercept_) for fit in fits]).float()
    save_file({"weight": weight, "bias": bias}, HEADS)
    return figures


def _tasks(posts: Sequence[Titled]) -> Iterator[tuple[Tensor, Sequence[bool]]]:
    """The states and the labels for each `Edge`."""
    rng = random.Random(0)
    sentences = sorted({claim.text for post in posts for claim in find_claims(post.title)})
    rng.shuffle(sentences)
    long = [words for words in map(str.split, sentences) if len(words) >= MIN_CORRECTED_WORDS + 2][:MAX_SENTENCES]
    texts, has_starts, has_ends = zip(*(stretch for words in long for stretch in _stretches(words, rng)), strict=True)
    yield (states := _states(texts)), has_starts
    yield states, has_ends
    added = [
        post.title[start:end]
        for post in posts
        for start, end in (post.wrong or ())[:1]
        if post.kind == "not_found" and start and not post.title[end:].strip(NOT_A_WORD)
    ]
    tails = [" ".join(words[rng.randrange(MIN_CORRECTED_WORDS, len(words)) :]) for words in long]
    yield _states(added + tails), [True] * len(added) + [False] * len(tails)


def _stretches(words: list[str], rng: random.Random) -> Iterator[tuple[str, bool, bool]]:
    """A sentence with and without its start, and with and without its end."""
    for has_start, has_end in product((True, False), repeat=2):
        start = 0 if has_start else rng.randint(1, len(words) - MIN_CORRECTED_WORDS - (not has_end))
        end = len(words) if has_end else rng.randrange(start + MIN_CORRECTED_WORDS, len(words))
        yield " ".join(words[start:end]), has_start, has_end


def _states(texts: Sequence[str]) -> Tensor:
    order = torch.tensor([len(text) for text in texts]).argsort()
    batches = ([texts[place] for place in batch] for batch in tqdm(order.split(TEXTS_AT_ONCE), desc="Reading titles"))
    return torch.cat([edge_states(batch) for batch in batches])[order.argsort()]
