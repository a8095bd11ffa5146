"""Two simple ways to score a title against a clip, for the comparison to be measured beside."""

from dataclasses import replace
from typing import Any

import torch
from scipy.special import expit

from modeling_cife.evidence.entailment import entail
from modeling_cife.evidence.similarity import Meanings
from modeling_cife.perception.observations import Clip

ENTAILER = "facebook/bart-large-mnli"


def entailment_and_similarity(title: str, clip: Clip, explain: Any) -> float:
    """Untrained: the title's contradiction by all that is said and shown, less its similarity to the nearest part."""
    entailed, contradicted = entail(f"{clip.transcript} {clip.description}", title, ENTAILER, explain.processor.device)
    parts = [replace(seen, text=clip.transcript) for seen in clip.speech[:1]] + clip.footage
    meanings = Meanings.embed(title, Clip(footage=parts), explain.processor.sentence_encoder)
    return float(expit(3 * (contradicted - entailed - 2 * max(map(meanings.to_title, parts), default=0) + 0.5)))


@torch.no_grad()
def corpus_classifier(title: str, clip: Clip, explain: Any) -> float:
    """The starter's reader, which learned from the corpus, made to judge with no comparison."""
    processor = explain.processor
    inputs = processor.collate([processor.encode(processor.examine(title, clip, labelled=True))])
    return float(explain.model(**{name: value.to(explain.device) for name, value in inputs.items()}).scores)
