"""Scores for explanations and verdicts. They work offline."""

import re
from collections.abc import Sequence
from typing import Any

import datasets
import evaluate
import numpy as np
from rouge_score.rouge_scorer import RougeScorer
from sklearn.metrics import f1_score, roc_auc_score

from ..evidence.case import clock, plain

TOKEN = re.compile(r"\d+(?:[.,:]\d+)*|[^\W\d_]+")
SENTENCE_END = re.compile(r"[.!?][\"')]*\s+[\"']?$")


class RougeL(evaluate.Metric):
    """`rouge_score`'s F-measure with stemming, from 0 to 100, averaged over pairs."""

    def _info(self) -> evaluate.MetricInfo:
        features = datasets.Features({"predictions": datasets.Value("string"), "references": datasets.Value("string")})
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=features)

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, Any]:
        scorer = RougeScorer(["rougeL"], use_stemmer=True)
        each = [100 * scorer.score(*pair)["rougeL"].fmeasure for pair in zip(references, predictions, strict=True)]
        return {"rougeL": float(np.mean(each))}


def invented(title: str, result: dict[str, Any]) -> list[str]:
    """The numbers, and capitalised words inside a sentence, that are in neither the post nor its evidence's times."""
    inputs = [title, result["transcript"], result["description"]]
    for item in result["evidence"]:
        inputs += [item["text"], "" if item["start"] is None else clock(item["start"])]
    known, text = set(TOKEN.findall(plain(" ".join(inputs)).lower())), result["explanation"]
    return [
        word[0]
        for word in TOKEN.finditer(text)
        if word[0].lower() not in known
        and (
            word[0][0].isdigit()
            or (word[0][0].isupper() and word.start() and not SENTENCE_END.search(text[: word.start()]))
        )
    ]


def score_corpus(rows: Sequence[dict[str, Any]], results: Sequence[dict[str, Any]]) -> dict[str, float]:
    """ROUGE-L and aspect macro-F1 over the fakes; verdict AUC and the share of invented names over all rows."""
    pairs = list(zip(rows, results, strict=True))
    fakes = [(row, result) for row, result in pairs if row["aspect"]]
    rouge = RougeL(keep_in_memory=True).compute(
        predictions=[result["explanation"] for _, result in fakes], references=[row["annotation"] for row, _ in fakes]
    )
    likeliest = [max(result["aspect_scores"], key=result["aspect_scores"].get) for _, result in fakes]
    return {
        "rougeL": rouge["rougeL"],
        "auc": float(roc_auc_score([bool(row["aspect"]) for row in rows], [result["score"] for result in results])),
        "aspect_macro_f1": float(f1_score([row["aspect"] for row, _ in fakes], likeliest, average="macro")),
        "invented": float(np.mean([bool(invented(row["title"], result)) for row, result in pairs])),
    }
