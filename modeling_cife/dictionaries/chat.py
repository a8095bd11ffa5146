"""Two ways to put a question, with pictures, to a language model: on this machine, or at an endpoint."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import torch
import urllib3
from PIL import Image
from transformers import (
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoProcessor,
)

from ..core.errors import InputError
from ..runtime.hardware import fastest_dtype
from ..runtime.pretrained import load_model, load_preprocessor
from .annotation import BadReplyError

MAX_REPLY_TOKENS = 120
KEY_VARIABLE = "CIFE_API_KEY"
# About two minutes of waiting in all, or as long as the server asks.
RETRY = urllib3.Retry(
    total=7,
    connect=2,
    redirect=False,
    backoff_factor=1,
    allowed_methods=None,
    status_forcelist=(408, 429, 500, 502, 503, 504),
)
TIMEOUT = urllib3.Timeout(connect=10, read=120)
REFUSES_ONE_ROW = (400, 413, 422)


@dataclass(frozen=True)
class LocalChat:
    """A chat model of `transformers`. One that takes only text is not shown the pictures."""

    name: str
    device: str = "cpu"

    @torch.no_grad()
    def __call__(self, prompt: str, images: list[Image.Image], choices: Sequence[str] = ()) -> str:
        """Given `choices`, it can reply with nothing else, since a small model seldom keeps to them."""
        sees = type(load_preprocessor(self.name, AutoConfig)) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        auto_class = AutoModelForImageTextToText if sees else AutoModelForCausalLM
        model = load_model(auto_class, self.name, self.device, fastest_dtype(self.device))
        processor = load_preprocessor(self.name, AutoProcessor)
        if not processor.chat_template:
            raise InputError(f"{self.name}: not a chat model")
        parts = [*({"type": "image", "image": image} for image in images), {"type": "text", "text": prompt}]
        inputs = processor.apply_chat_template(
            [{"role": "user", "content": parts if sees else prompt}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )
        start, tokenizer = inputs["input_ids"].shape[1], getattr(processor, "tokenizer", processor)
        answers = [tokenizer.encode(space + text, add_special_tokens=False) for text in choices for space in ("", " ")]

        def next_tokens(_: int, written: torch.Tensor) -> list[int]:
            reply = written[start:].tolist()
            rests = [answer[len(reply) :] for answer in answers if answer[: len(reply)] == reply]
            return [rest[0] for rest in rests if rest] or [tokenizer.eos_token_id]

        tokens = model.generate(
            **inputs.to(self.device),
            max_new_tokens=max(map(len, answers), default=MAX_REPLY_TOKENS),
            do_sample=False,
            prefix_allowed_tokens_fn=next_tokens if choices else None,
        )
        return processor.decode(tokens[0, start:], skip_special_tokens=True).strip()


@dataclass(frozen=True)
class EndpointChat:
    """A model behind OpenAI's chat API. It is sent the key in `CIFE_API_KEY`, never another service's."""

    name: str
    url: str

    def __call__(self, prompt: str, images: list[Image.Image], choices: Sequence[str] = ()) -> str:
        """Servers share no way to enforce `choices`, so the prompt alone has to ask for them."""
        parts = [{"type": "image_url", "image_url": {"url": _data_url(image)}} for image in images]
        content: Any = [*parts, {"type": "text", "text": prompt}] if parts else prompt
        request = {"model": self.name, "messages": [{"role": "user", "content": content}], "temperature": 0}
        headers = {"Authorization": f"Bearer {key}"} if (key := os.environ.get(KEY_VARIABLE)) else {}
        url = self.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        try:
            response = urllib3.request(
                "POST", url, json=request, headers=headers, retries=RETRY, timeout=TIMEOUT, redirect=False
            )
        except urllib3.exceptions.HTTPError as error:
            raise InputError(f"{self.url}: no answer ({getattr(error, 'reason', error)})") from error
        if response.status in REFUSES_ONE_ROW:
            raise BadReplyError(f"HTTP {response.status}, {response.data[:200]!r}")
        if response.status != 200:
            hint = f"; set {KEY_VARIABLE}" if response.status in (401, 403) else ""
            raise InputError(f"{self.url}: HTTP {response.status}{hint}")
        try:
            return response.json()["choices"][0]["message"]["content"].strip()
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise BadReplyError(f"not a chat completion: {response.data[:80]!r}") from error


def _data_url(image: Image.Image) -> str:
    image.save(buffer := BytesIO(), "JPEG")
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
