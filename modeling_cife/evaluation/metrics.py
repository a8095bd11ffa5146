"""The paper's nine metrics as `evaluate` metrics, from 0 to 100. Each compares a prediction with its own reference,
or with the closest of several.

They are classes here because `evaluate.load` downloads a script, and so fails offline.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import datasets
import evaluate
import numpy as np

from ..core.errors import InputError
from ..core.extras import needing
from ..perception.embeddings import embed_sentences
from ..perception.observations import SENTENCE_END
from ..runtime import pretrained
from .wordnet import HOW_TO_INSTALL, find_wordnet

with needing("evaluation"):
    from nltk.tokenize import word_tokenize
    from nltk.translate.meteor_score import meteor_score
    from rouge_score.rouge_scorer import RougeScorer
    from sacrebleu.metrics import BLEU

MAX_ORDER = 4

References = Sequence[str | Sequence[str]]


class PairMetric(evaluate.Metric):
    """Measuring pairs is kept apart from summing them up, so that resampling them is cheap."""

    names: tuple[str, ...]

    def __init__(self) -> None:
        super().__init__(keep_in_memory=True)

    def measure(self, predictions: list[str], references: References) -> np.ndarray:
        """One row of numbers for each pair."""
        raise NotImplementedError

    def summarise(self, measured: np.ndarray) -> dict[str, float]:
        return dict(zip(self.names, (100 * measured.mean(0)).clip(0, 100).tolist(), strict=True))

    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        features = [
            datasets.Features({"predictions": text, "references": kind}) for kind in (datasets.List(text), text)
        ]
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=features)

    def _compute(self, predictions: list[str], references: References) -> dict[str, Any]:
        return self.summarise(self.measure(list(predictions), list(references)))


class Bleu(PairMetric):
    """sacreBLEU's corpus score on lower-cased 13a tokens, up to each order."""

    names = ("bleu1", "bleu2", "bleu3", "bleu4")

    def measure(self, predictions: list[str], references: References) -> np.ndarray:
        bleu = BLEU(lowercase=True, smooth_method="none")
        scores = [
            bleu.corpus_score([text], [[one] for one in truths]) for text, truths in _pairs(predictions, references)
        ]
        return np.array([[score.sys_len, score.ref_len, *score.counts, *score.totals] for score in scores])

    def summarise(self, measured: np.ndarray) -> dict[str, float]:
        length, reference_length, *ngrams = measured.sum(0).tolist()
        correct, total = ngrams[:MAX_ORDER], ngrams[MAX_ORDER:]
        return {
            name: min(
                100, BLEU.compute_bleu(correct[:n], total[:n], length, reference_length, "exp", None, False, n).score
            )
            for n, name in enumerate(self.names, 1)
        }


class Rouge(PairMetric):
    """The mean of `rouge_score`'s F-measure, with stemming."""

    names = ("rouge1", "rouge2", "rougeL")

    def measure(self, predictions: list[str], references: References) -> np.ndarray:
        scorer = RougeScorer(self.names, use_stemmer=True)
        scores = [scorer.score_multi(truths, text) for text, truths in _pairs(predictions, references)]
        return np.array([[score[name].fmeasure for name in self.names] for score in scores])


class Meteor(PairMetric):
    """The mean of NLTK's METEOR, with stems and WordNet's synonyms."""

    names = ("meteor",)

    def measure(self, predictions: list[str], references: References) -> np.ndarray:
        if (wordnet := find_wordnet()) is None:
            raise InputError(HOW_TO_INSTALL)
        pairs = (
            (list(map(self._words, truths)), self._words(text)) for text, truths in _pairs(predictions, references)
        )
        return np.array([[meteor_score(*pair, wordnet=wordnet)] for pair in pairs])

    @staticmethod
    def _words(text: str) -> list[str]:
        # NLTK's own sentence splitter is another download.
        return [word for sentence in SENTENCE_END.split(text) for word in word_tokenize(sentence, preserve_line=True)]


class SentBert(PairMetric):
    """The mean cosine of all-MiniLM-L6-v2's sentence embeddings."""

    names = ("sentbert",)

    def measure(self, predictions: list[str], references: References) -> np.ndarray:
        truths = [own for _, own in _pairs(predictions, references)]
        ours, theirs = (embed_sentences(texts, pretrained.MINILM) for texts in (predictions, list(chain(*truths))))
        pairs = zip(ours, theirs.split(list(map(len, truths))), strict=True)
        return np.array([[float((others @ own).max())] for own, others in pairs])


def _pairs(predictions: list[str], references: References) -> list[tuple[str, list[str]]]:
    return [
        (text, [truth] if isinstance(truth, str) else list(truth))
        for text, truth in zip(predictions, references, strict=True)
    ]
