"""Fits the half of the reader that the Trainer does not: its logistic regression on words."""

from collections.abc import Sequence
from copy import deepcopy

import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from ..model.reader import Reader

ABSENT_CLASS_LOGIT = -30.0


def fit_word_weights(reader: Reader, rows: Sequence[dict[str, Tensor]]) -> None:
    """Fit the reader's logistic regression on encoded, labelled rows. A class that no row has is never predicted."""
    held, reader = reader, deepcopy(reader).to("cpu", torch.float32)  # the rows are on the CPU, wherever the model is
    tokens = [(row["input_ids"][None], row["segment_ids"][None]) for row in rows]
    frequency = sum(((reader.token_counts(*pair)[0] > 0).float() for pair in tokens), torch.zeros_like(reader.idf))
    reader.idf.copy_((((1 + len(rows)) / (1 + frequency)).log() + 1) * (frequency > 1))
    features = sparse.vstack(
        [
            sparse.csr_array(reader.word_features(*pair, row["similarities"][None]))
            for pair, row in zip(tokens, rows, strict=True)
        ]
    ).tocsc()
    labels = [int(row["classes"]) for row in rows]
    classes = sorted(set(labels))
    reader.word_weight.zero_()
    reader.word_bias.fill_(ABSENT_CLASS_LOGIT)[classes] = 0
    if len(classes) > 1:
        used = torch.tensor(features.indptr).diff().nonzero()[:, 0]
        fitted = LogisticRegression(C=10, class_weight="balanced", max_iter=1000).fit(features[:, used.numpy()], labels)
        targets = torch.tensor(classes[-len(fitted.coef_) :])  # two classes share one row of weights
        reader.word_weight[targets[:, None], used] = torch.from_numpy(fitted.coef_).float()
        reader.word_bias[targets] = torch.from_numpy(fitted.intercept_).float()
    for name, buffer in reader.named_buffers():
        held.get_buffer(name).copy_(buffer)
