"""Whether a passage supports or contradicts a claim."""

import torch
from transformers import AutoModelForSequenceClassification

from ..pretrained import load_model, load_preprocessor

MAX_TOKENS = 320


@torch.no_grad()
def entail(premise: str, claim: str, name: str, device: str) -> tuple[float, float]:
    """The probabilities of entailment and of contradiction."""
    model, tokenizer = load_model(AutoModelForSequenceClassification, name, device), load_preprocessor(name)
    inputs = tokenizer(
        premise, claim, truncation=True, max_length=MAX_TOKENS, split_special_tokens=True, return_tensors="pt"
    )
    probabilities = model(**inputs.to(device)).logits[0].float().softmax(-1).tolist()
    of = {label.lower(): probabilities[index] for index, label in model.config.id2label.items()}
    return of["entailment"], of["contradiction"]
