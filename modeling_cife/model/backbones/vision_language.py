"""One adapter for decoder-only vision-language models.

The model is called as its own processor would have it called, so that it places its pictures and their positions
itself. Two hooks do the rest: one puts X_I among the embeddings, and one reads and adjusts the states halfway up.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForImageTextToText, GenerationConfig, LogitsProcessorList
from transformers.generation.streamers import BaseStreamer

from ...core.labels import MAX_LABEL_TOKENS, Segment
from .base import Adjust, Adjusted, Backbone, Encoded, Tokens


class VisionLanguage(Backbone):
    attribute = "model"
    auto_class = AutoModelForImageTextToText
    model_types = ("llava", "qwen2_vl", "qwen2_5_vl", "smolvlm")
    lora_targets = r"model\.(language|text)_model\.layers\.\d+\.\w+\.\w+_proj"  # not the vision tower

    @property
    def language_model(self) -> Any:
        return self.base.get_decoder()

    def decode(
        self, tokens: Tokens, adjust: Adjust[Adjusted], written: Tensor | None, **inputs: Any
    ) -> tuple[Adjusted, Tensor | None]:
        reply = tokens.ids[:, :0] if written is None else written[:, 1:]  # the prompt serves as its start token
        room = (0, reply.shape[1])
        if "mm_token_type_ids" in inputs:
            inputs["mm_token_type_ids"] = nn.functional.pad(inputs["mm_token_type_ids"], room)
        with self._hooked(tokens, adjust) as adjusted:
            output = self.base(
                input_ids=torch.cat([tokens.ids, reply], dim=1),
                attention_mask=nn.functional.pad(tokens.mask, room, value=1),
                logits_to_keep=1 + reply.shape[1],
                use_cache=False,
                **inputs,
                **tokens.asked,
            )
        tokens.record(output)
        return adjusted[0], None if written is None else output.logits

    def generate(self, tokens: Tokens, adjust: Adjust[Adjusted], **options: Any) -> tuple[Adjusted, Any]:
        start = tokens.ids.shape[1]
        for total, new in (("max_length", "max_new_tokens"), ("min_length", "min_new_tokens")):
            if total in options:
                length = options.pop(total)
                options |= {new: length} if length and not options.get(new) else {}
        if processors := options.get("logits_processor"):
            options["logits_processor"] = LogitsProcessorList([lambda ids, scores: processors(ids[:, start:], scores)])
        if options.get("streamer") is not None:
            options["streamer"] = _ReplyStreamer(options["streamer"], start)
        with self._hooked(tokens, adjust) as adjusted:
            generated = self.base.generate(input_ids=tokens.ids, attention_mask=tokens.mask, **options)
        if isinstance(generated, Tensor):
            return adjusted[0], generated[:, start:]
        generated.sequences = generated.sequences[:, start:]
        return adjusted[0], generated

    def default_decoding(self, pad_token_id: int | None) -> GenerationConfig:
        return GenerationConfig(
            eos_token_id=self.base.generation_config.eos_token_id,
            pad_token_id=pad_token_id,
            suppress_tokens=[self.base.config.image_token_id],
            max_new_tokens=MAX_LABEL_TOKENS,
        )

    @contextmanager
    def _hooked(self, tokens: Tokens, adjust: Adjust[Adjusted]) -> Iterator[list[Adjusted]]:
        """A call may hold each post several times, for beams, and may hold the prompt or only the newest token."""
        posts, length = tokens.ids.shape
        adjusted: list[Adjusted] = []

        def per_row(values: Tensor, like: Tensor) -> Tensor:
            return values.to(like.device).repeat_interleave(len(like) // posts, dim=0)

        def add_objects(_: nn.Module, __: Any, embeddings: Tensor) -> Tensor:
            if embeddings.shape[1] < length:
                return embeddings
            slots = per_row((tokens.segments == Segment.OBJECTS) | (tokens.segments == Segment.FRAMES), embeddings)[
                ..., None
            ]
            prompt = torch.where(slots, per_row(tokens.embeddings, embeddings), embeddings[:, :length])
            return torch.cat([prompt, embeddings[:, length:]], dim=1)

        def adjust_states(_: nn.Module, args: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            # These states are not normalised, and a few are huge, so CIFE reads and writes in units of each one's size.
            states = args[0]
            size = states.detach().float().square().mean(-1, keepdim=True).add(1e-6).sqrt()
            if not adjusted:
                prompt = (states / size)[:: len(states) // posts, :length]
                adjusted.append(adjust(Encoded(prompt.to(tokens.ids.device), tokens.segments, tokens.mask)))
            added = per_row(adjusted[0].condition, states)
            if (total := states.shape[1]) >= length:
                writes = torch.arange(total, device=states.device)[:, None] >= length - 1
                residual = nn.functional.pad(per_row(adjusted[0].residual, states), (0, 0, 0, total - length))
                added = added * writes + residual
            return states + (size * added).to(states.dtype), *args[1:]

        layers = self.language_model.layers
        middle = layers[len(layers) // 2]
        middle.gradient_checkpointing = False  # it would be run again after the hook is gone
        with (
            self.base.get_input_embeddings().register_forward_hook(add_objects),
            middle.register_forward_pre_hook(adjust_states),
        ):
            yield adjusted


class _ReplyStreamer(BaseStreamer):
    """Passes on an empty prompt, and then the reply."""

    def __init__(self, streamer: Any, start: int) -> None:
        self.streamer, self.start = streamer, start

    def put(self, value: Tensor) -> None:
        self.streamer.put(value[..., self.start :])
        self.start = 0

    def end(self) -> None:
        self.streamer.end()
