"""Greedy decoding in a few steps, with the same result.

An explanation is mostly quotations and stock phrases, so its next tokens can be guessed. One pass of the decoder checks
a whole guess, and costs a CPU little more than one token does, since its time goes on reading the weights.
"""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig
from transformers.generation import GenerationMode

from ..runtime.pretrained import load_tokenizer
from .grounding import Input, token_bytes

GUESSED_TOKENS, MATCHED_TOKENS = 15, 4
PLAIN_OPTIONS = {"logits_processor", "max_length", "max_new_tokens", "num_beams", "do_sample"}


def can_draft(config: GenerationConfig, options: dict[str, Any], rows: int) -> bool:
    """Whether one post is to be decoded greedily, with nothing asked for but its tokens."""
    is_greedy = config.get_generation_mode() == GenerationMode.GREEDY_SEARCH and not config.return_dict_in_generate
    is_plain = options.keys() <= PLAIN_OPTIONS and options.get("num_beams", 1) == 1 and not options.get("do_sample")
    return rows == 1 and is_greedy and is_plain and config.cache_implementation is None


def drafts(ids: list[int], segments: list[int], base_model: str, vocabulary: int) -> list[list[int]]:
    """The tokens of each way to tell the findings in the input, the likeliest first."""
    texts = Input.of(ids, segments, token_bytes(base_model, vocabulary)).wordings()
    return load_tokenizer(base_model)(texts, split_special_tokens=True).input_ids if texts else []


def guess(written: list[int], wholes: Sequence[list[int]], text: list[int]) -> list[int]:
    """The rest of a whole that begins as written, or else what follows the last tokens where `text` has most."""
    if whole := next((whole for whole in wholes if whole[: len(written)] == written), None):
        return whole[len(written) :]
    last, best, longest = written[: -MATCHED_TOKENS - 1 : -1], [], 0
    for end in (place + 1 for place, token in enumerate(text[:-1]) if [token] == last[:1]):
        pairs = zip(last, text[end - 1 :: -1], strict=False)
        if (length := len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))) > longest:
            best, longest = text[end : end + GUESSED_TOKENS], length
    return best


def decode_by_drafts(
    guessed_from: Callable[[list[int]], list[int]],
    model: Any,
    ids: Tensor,
    logits_processor: Any,
    stopping_criteria: Any,
    **inputs: Any,
) -> Tensor:
    """With its first argument given, it is a `custom_generate` for an encoder-decoder."""
    limit, past = inputs["generation_config"].max_length, inputs["cache"]
    attending = {name: inputs[name] for name in ("encoder_outputs", "attention_mask")}
    while True:
        draft = guessed_from(ids[0, 1:].tolist())[: max(0, limit - ids.shape[1] - 1)]
        unread = torch.cat([ids[:, past.get_seq_length() :], ids.new_tensor([draft])], dim=1)
        logits = model(**attending, decoder_input_ids=unread, cache=past, use_cache=True).logits
        for place, guessed in enumerate([*draft, None], -len(draft) - 1):
            scores = logits_processor(ids, logits[:, place].to(ids.device, torch.float32, copy=True))
            ids = torch.cat([ids, token := scores.argmax(-1, keepdim=True)], dim=1)
            if stopping_criteria(ids, scores).all():
                return ids
            if guessed not in (int(token), None):
                past.crop(place + 1)
                break
