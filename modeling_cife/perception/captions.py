"""One sentence about each key frame."""

import re

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from ..runtime.pretrained import load_model, load_preprocessor
from .observations import SENTENCE_END

PROMPT = "Write a short caption for this photo."
MAX_TOKENS = 36


@torch.no_grad()
def caption(images: list[Image.Image], name: str, device: str) -> list[str]:
    model = load_model(AutoModelForImageTextToText, name, device, may_round=True)
    processor = load_preprocessor(name, AutoProcessor)
    message = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": PROMPT}]}
    prompts = [processor.apply_chat_template([message], add_generation_prompt=True)] * len(images)
    inputs = processor(
        text=prompts, images=[[image] for image in images], do_image_splitting=False, return_tensors="pt"
    )
    tokens = model.generate(
        **inputs.to(device, model.dtype), max_new_tokens=MAX_TOKENS, do_sample=False, use_cache=True
    )
    texts = processor.batch_decode(tokens[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)
    return [first_sentence(text) for text in texts]


def first_sentence(text: str) -> str:
    """The first sentence, without the last clause if the captioner was cut off in it."""
    sentence = SENTENCE_END.split(" ".join(text.split()).strip('"'))[0]
    if sentence and not re.search(r"[.!?]\W*$", sentence):
        sentence = sentence.rsplit(",", 1)[0] + "."
    return sentence
