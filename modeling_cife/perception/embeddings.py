"""Unit-length embeddings: of sentences, and of pictures and text in one space."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from PIL import Image
from torch.nn.functional import normalize
from transformers import AutoImageProcessor, AutoModel

from ..runtime.pretrained import load_model, load_preprocessor

BATCH_SIZE = 16
IMAGES_AT_ONCE = 8  # the states of more are so large that each is asked of the system anew


@torch.no_grad()
def embed_sentences(texts: Sequence[str], name: str, device: str = "cpu") -> torch.Tensor:
    """In float32, since metrics and stored dictionaries are made of these."""
    model, tokenizer = load_model(AutoModel, name, device, torch.float32), load_preprocessor(name)
    embeddings = torch.zeros(len(texts), model.config.hidden_size)
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    for start in range(0, len(order), BATCH_SIZE):
        batch = order[start : start + BATCH_SIZE]
        inputs = tokenizer(
            [texts[i] for i in batch], padding=True, truncation=True, max_length=256, return_tensors="pt"
        )
        states = model(**inputs.to(device)).last_hidden_state * inputs["attention_mask"][..., None]
        embeddings[batch] = normalize(states.sum(1), dim=-1).cpu()
    return embeddings


@torch.no_grad()
def embed_images(images: Sequence[Image.Image], name: str, device: str = "cpu") -> torch.Tensor:
    """By a timm model, or by the picture side of a model of pictures and text."""
    model, processor = _image_encoder(name, device), load_preprocessor(name, AutoImageProcessor)
    pixels = processor(list(images), return_tensors="pt").pixel_values.to(model.dtype)
    embed = getattr(model, "get_image_features", model)
    features = [embed(batch.to(device)).pooler_output.cpu() for batch in pixels.split(IMAGES_AT_ONCE)]
    return normalize(torch.cat(features).float(), dim=-1)


def embed_for_images(texts: Sequence[str], name: str, device: str = "cpu") -> torch.Tensor:
    """Text in the pictures' space."""
    return torch.cat([_for_images(text, name, device) for text in texts])


@lru_cache(maxsize=256)
@torch.no_grad()
def _for_images(text: str, name: str, device: str) -> torch.Tensor:
    """Each title that is tried on a clip needs its passages again. SigLIP was trained on text padded to 64 tokens."""
    model, tokenizer = _image_encoder(name, device), load_preprocessor(name)
    ids = tokenizer([text], padding="max_length", truncation=True, max_length=64, return_tensors="pt").input_ids
    return normalize(model.get_text_features(ids.to(device)).pooler_output.cpu().float(), dim=-1)


def _image_encoder(name: str, device: str) -> Any:
    return load_model(AutoModel, name, device, may_round=True)
