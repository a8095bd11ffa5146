"""Puts encoded posts in a vision-language model's own chat template, behind their pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from PIL import ImageOps
from transformers import AutoConfig, AutoProcessor, GenerationConfig

from ..core.errors import InputError
from ..core.labels import MAX_LABEL_TOKENS
from ..runtime.pretrained import load_preprocessor, load_tokenizer
from .claims import padding_of
from .padding import pad
from .posts import TOKEN_INPUTS, Row

QUESTION = "\nDoes the title fit the video? Explain why in two or three sentences."
POST = "<<post>>"


@dataclass(frozen=True)
class Prompter:
    """`image_options` go to the image processor of `base_model`."""

    base_model: str
    image_options: dict[str, Any]

    def reply(self, text: str) -> torch.Tensor:
        """An explanation as the model's turn, closed by the token that ends generation."""
        tokenizer, space = load_tokenizer(self.base_model), "" if self._template(0)[1][-1].isspace() else " "
        ids = tokenizer(space + text, add_special_tokens=False, split_special_tokens=True).input_ids
        end = torch.tensor(load_preprocessor(self.base_model, GenerationConfig).eos_token_id).flatten()[:1]
        return torch.cat([torch.tensor(ids[: MAX_LABEL_TOKENS - 1], dtype=torch.long), end])

    def collate(self, rows: Sequence[Row]) -> dict[str, torch.Tensor]:
        """Pictures become pixels only here, a batch at a time. Prompts are padded on the left."""
        processor, tokenizer = load_preprocessor(self.base_model, AutoProcessor), load_tokenizer(self.base_model)
        images = [[picture.image for picture in row["pictures"]] for row in rows]
        if getattr(processor.image_processor, "do_center_crop", False):  # LLaVA would crop away a wide frame's sides
            grey = tuple(round(255 * level) for level in processor.image_processor.image_mean)
            images = [[ImageOps.pad(image, (max(image.size),) * 2, color=grey) for image in own] for own in images]
        heads, tails = zip(*(self._template(len(own)) for own in images), strict=True)
        shown = processor(
            text=list(heads),
            images=images if any(images) else None,
            images_kwargs=self.image_options,
            add_special_tokens=not (tokenizer.bos_token and heads[0].startswith(tokenizer.bos_token)),
            padding=True,
            return_tensors="pt",
        )
        tail = torch.tensor(tokenizer(tails[0], add_special_tokens=False).input_ids)
        prompts = [
            _between(ids[mask.bool()], row, tail)
            for row, ids, mask in zip(rows, shown["input_ids"], shown["attention_mask"], strict=True)
        ]
        batch = dict(shown) | pad(prompts, tokenizer.pad_token_id, "left")
        if "mm_token_type_ids" in batch:
            is_picture = batch["input_ids"] == load_preprocessor(self.base_model, AutoConfig).image_token_id
            batch["mm_token_type_ids"] = is_picture.long()
        return batch

    def _template(self, pictures: int) -> list[str]:
        """The text before and after the post, which is tokenized apart so that nothing in it counts as markup."""
        processor = load_preprocessor(self.base_model, AutoProcessor)
        if not processor.chat_template:
            raise InputError(f"{self.base_model} has no chat template")
        content = [*[{"type": "image"}] * pictures, {"type": "text", "text": POST + QUESTION}]
        return processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True).split(
            POST
        )


def _between(head: torch.Tensor, row: Row, tail: torch.Tensor) -> Row:
    room = len(head), len(tail)
    wrapped = {name: torch.nn.functional.pad(row[name], room, value=padding_of(name)) for name in TOKEN_INPUTS}
    ids = torch.cat([head, row["input_ids"], tail])
    rest = {name: value for name, value in row.items() if name != "pictures"}
    return rest | wrapped | {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
