"""What the three base models share: a pretrained BART, and the shape of its input and output."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from transformers import BartConfig, BartForConditionalGeneration
from transformers.modeling_outputs import BaseModelOutput

LORA_TARGETS = r".*\.(q_proj|k_proj|v_proj|out_proj|fc1|fc2)"


@dataclass
class Tokens:
    """X, padded on the right. `words` and `categories` are -1 for a token that has none."""

    embeddings: Tensor  # (B, S, D)
    mask: Tensor  # (B, S), like the rest
    segments: Tensor
    words: Tensor
    categories: Tensor


@dataclass
class Encoded:
    """F, with each state's `Segment`, the mask that the decoder attends by, and any loss of the base model's own."""

    states: Tensor  # (B, S', D)
    segments: Tensor  # (B, S')
    mask: Tensor
    loss: Tensor | float = 0.0


class Seq2Seq(nn.Module):
    """Plain BART. A base model overrides only what it does differently."""

    def __init__(self, config: BartConfig) -> None:
        super().__init__()
        self.bart = BartForConditionalGeneration(config)

    def forward(self, tokens: Tokens) -> Encoded:
        return Encoded(self.encode(tokens.embeddings, tokens.mask), tokens.segments, tokens.mask)

    def encode(self, embeddings: Tensor, mask: Tensor) -> Tensor:
        return self.bart.get_encoder()(inputs_embeds=embeddings, attention_mask=mask).last_hidden_state

    def enhance(self, frames: Tensor, present: Tensor) -> Tensor:
        """The projected frames (B, T, D) as they enter the encoder. `present` (B, T) tells them from padding."""
        return frames

    @staticmethod
    def attending_to(memory: Tensor, mask: Tensor) -> dict[str, Any]:
        """BART's arguments for decoding from `memory`."""
        # The embeddings go unused, but without them generate() refuses any mask but a flat one.
        return {"encoder_outputs": BaseModelOutput(memory), "attention_mask": mask, "inputs_embeds": memory}  # type: ignore[arg-type]
