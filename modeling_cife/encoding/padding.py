"""Posts as a batch, and as the rows of a data set, which the collators of `transformers` make a batch of again."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import BatchFeature, PreTrainedTokenizerBase

from .claims import padding_of, stack_padded
from .posts import TOKEN_INPUTS

# A vision-language model's own inputs. Their first dimension need not be the batch's.
PICTURE_INPUTS = ("pixel_values", "pixel_attention_mask", "image_grid_thw")
OWN_INPUTS = (*PICTURE_INPUTS, "mm_token_type_ids")
BY_TOKEN = (*TOKEN_INPUTS, "mm_token_type_ids")
# Stored as lists, an empty one of these forgets that it has two dimensions.
VECTORS = ("region_features", "region_probabilities", "frame_features")


def as_row(batch: Mapping[str, Tensor]) -> dict[str, Any]:
    """The lists of a batch of one post."""
    return {name: (value if name in PICTURE_INPUTS else value[0]).tolist() for name, value in batch.items()}


def pad(rows: Sequence[Mapping[str, Any]], pad_token_id: int, side: str, length: int = 0) -> dict[str, Tensor]:
    """A row is a post or a batch of one, in lists or tensors. Tokens are padded on a `side`, to `length` or more."""
    posts = [_tensors(row) for row in rows]
    length, batch = max(length, *(len(post["input_ids"]) for post in posts)), {}
    for name in dict.fromkeys(
        name for post in posts for name, value in post.items() if name not in PICTURE_INPUTS or len(value)
    ):
        values, padding = [post[name] for post in posts if name in post], padding_of(name, pad_token_id)
        if name in PICTURE_INPUTS:
            batch[name] = _joined(name, [post.get(name) for post in posts])
        elif name in BY_TOKEN:
            own = [post.get(name, torch.zeros_like(post["input_ids"])) for post in posts]
            rooms = ((0, length - len(value))[:: 1 if side == "right" else -1] for value in own)
            batch[name] = torch.stack(
                [torch.nn.functional.pad(v, room, value=padding) for v, room in zip(own, rooms, strict=True)]
            )
        else:
            batch[name] = stack_padded(values, padding)
    return batch


def pad_with(tokenizer: Any, side: str, features: Any, **options: Any) -> Any:
    """A tokenizer's `pad`, that also knows posts."""
    if isinstance(features, Mapping) or "choice_ids" not in features[0]:
        return PreTrainedTokenizerBase.pad(tokenizer, features, **options)
    length = options.get("max_length") or 0 if options.get("padding") == "max_length" else 0
    return BatchFeature(pad(features, tokenizer.pad_token_id, side, length))


def _tensors(row: Mapping[str, Any]) -> dict[str, Tensor]:
    post = {name: torch.as_tensor(value) for name, value in row.items() if value is not None}
    if post["input_ids"].ndim == 2:
        post = {name: value if name in PICTURE_INPUTS else value[0] for name, value in post.items()}
    return post | {name: torch.zeros(0, 0) for name in VECTORS if not post[name].numel()}


def _joined(name: str, values: list[Tensor | None]) -> Tensor:
    """SmolVLM has a row of pictures for each post, in which blank ones are padding. The others list them all."""
    shown = [value for value in values if value is not None and value.numel()]
    if shown[0].ndim < (5 if name == "pixel_values" else 4):
        return torch.cat(shown)
    return stack_padded([value[0] if value is not None and value.numel() else 0 * shown[0][0] for value in values])
