"""Keeps, of all the claims and passages that the processor laid out, those that the judge chose to have quoted."""

import torch
from torch import Tensor

from ..encoding.posts import TOKEN_INPUTS, claim_choice, padding_of, passage_choice
from ..labels import FAULTS, Doubt, Reason
from .verdict import Judgement


def lead_passages(judged: Judgement, passages: Tensor, leads: Tensor) -> Tensor:
    """(B,): what shows the fault, or else what decides the decisive claim. It is -1 where nothing was observed."""
    rows = torch.arange(len(leads), device=leads.device)
    best = passages[rows, judged.decisive].max(-1)
    # A title that claims nothing is answered with what the video is about.
    faults = judged.faults.masked_fill(judged.doubts == Doubt.NO_CLAIM, Reason.UNRELATED)
    own = leads.masked_fill(leads.new_tensor(FAULTS) != faults[:, None], -1).amax(-1)
    return torch.where(own >= 0, own, best.indices.masked_fill(best.values <= 0, -1))


def keep_chosen(
    inputs: dict[str, Tensor], claims: Tensor, passages: Tensor, pad_token_id: int, side: str
) -> dict[str, Tensor]:
    """The inputs that have a value for each token, less the tokens not chosen, and padded again on that `side`."""
    choices = inputs["choice_ids"]
    is_chosen = (choices.abs() == claim_choice(claims)[:, None]) | (choices.abs() == passage_choice(passages)[:, None])
    kept = inputs["attention_mask"].bool() & ((choices == 0) | (is_chosen == (choices > 0)))
    width = int(kept.sum(1).max())
    order = kept.long().argsort(dim=1, stable=True, descending=side == "right")
    order = order[:, :width] if side == "right" else order[:, -width:]
    return {
        name: inputs[name].gather(1, order).masked_fill(~kept.gather(1, order), padding_of(name, pad_token_id))
        for name in (*TOKEN_INPUTS, "mm_token_type_ids")
        if name in inputs
    }
