"""What the paper's three base models share: a pretrained BART."""

from functools import partial
from typing import Any

from torch import Tensor
from transformers import AutoModelForSeq2SeqLM, GenerationConfig
from transformers.modeling_outputs import BaseModelOutput

from ...core.labels import MAX_LABEL_TOKENS
from ..drafting import can_draft, decode_by_drafts, drafts, guess
from .base import Adjust, Adjusted, Backbone, Encoded, Tokens


class Seq2Seq(Backbone):
    """Plain BART. A base model overrides only what it does differently."""

    attribute = "bart"
    auto_class = AutoModelForSeq2SeqLM
    model_types = ("bart",)
    lora_targets = r".*\.(q_proj|k_proj|v_proj|out_proj|fc1|fc2)"

    def forward(self, tokens: Tokens) -> Encoded:
        return Encoded(self.encode(tokens, tokens.embeddings, tokens.mask), tokens.segments, tokens.mask)

    def encode(self, tokens: Tokens, embeddings: Tensor, mask: Tensor) -> Tensor:
        output = self.base.get_encoder()(inputs_embeds=embeddings, attention_mask=mask, **tokens.asked)
        tokens.record(output, "encoder_")
        return output.last_hidden_state

    def decode(
        self, tokens: Tokens, adjust: Adjust[Adjusted], written: Tensor | None, **inputs: Any
    ) -> tuple[Adjusted, Tensor | None]:
        adjusted, attending = self._read(tokens, adjust)
        if written is None:
            return adjusted, None
        tokens.record(
            output := self.base(**attending, **inputs, **tokens.asked, decoder_input_ids=written, use_cache=False)
        )
        return adjusted, output.logits

    def generate(self, tokens: Tokens, adjust: Adjust[Adjusted], **options: Any) -> tuple[Adjusted, Any]:
        adjusted, attending = self._read(tokens, adjust)
        if can_draft(self.base.generation_config, options, len(tokens.ids)):
            ids, vocabulary = tokens.ids[0].tolist(), self.base.get_input_embeddings().num_embeddings
            wholes = drafts(ids, tokens.segments[0].tolist(), self.base_model, vocabulary)
            options |= {"custom_generate": partial(decode_by_drafts, partial(guess, wholes=wholes, text=ids))}
        return adjusted, self.base.generate(**attending, **options)

    def default_decoding(self, pad_token_id: int | None) -> GenerationConfig:
        text = self.base.config
        return GenerationConfig(
            decoder_start_token_id=text.decoder_start_token_id,
            bos_token_id=text.bos_token_id,
            forced_bos_token_id=text.bos_token_id,
            eos_token_id=text.eos_token_id,
            pad_token_id=pad_token_id,
            max_length=MAX_LABEL_TOKENS,
        )

    def _read(self, tokens: Tokens, adjust: Adjust[Adjusted]) -> tuple[Adjusted, dict[str, Any]]:
        """The adjustment, and BART's arguments for decoding from `F + E_I` and the condition."""
        encoded = self(tokens)
        adjusted = adjust(encoded)
        memory = encoded.states + adjusted.residual + adjusted.condition
        # The embeddings go unused, but without them generate() refuses any mask but a flat one.
        attending = {"encoder_outputs": BaseModelOutput(memory), "inputs_embeds": memory}
        return adjusted, attending | {"attention_mask": encoded.mask}
