"""CIFE: a base model between two causal interventions, with a verdict that its explanation follows."""

import os
from dataclasses import dataclass
from typing import Any, Self

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn
from transformers import AutoConfig, GenerationConfig, GenerationMixin, LogitsProcessorList, PreTrainedModel
from transformers.utils import ModelOutput

from .backbones.amfm import Amfm
from .backbones.haav import Haav
from .backbones.mrgt import Mrgt
from .backbones.seq2seq import LORA_TARGETS, Seq2Seq, Tokens
from .checkpoints import BASE_PREFIX, HUB_OPTIONS, base_weights, read_weights
from .configuration_cife import CifeConfig
from .encoding import POST_INPUTS
from .errors import InputError
from .grounding import Grounded, token_bytes
from .interventions.ieam import Ieam
from .interventions.ivod import Ivod
from .labels import IGNORE, Reason, Segment, Verdict
from .pretrained import fetch
from .verdict import Judgement, Reader, decide

TOKENS_PER_CATEGORY = 4


@dataclass
class CifeOutput(ModelOutput):
    """`logits` are the decoder's. `memory` is what it attends to: `F + E_I` and the condition.

    `row_losses` is each explanation's cross-entropy, summed over its tokens.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    scores: Tensor | None = None
    aspect_scores: Tensor | None = None
    verdicts: Tensor | None = None
    memory: Tensor | None = None
    memory_mask: Tensor | None = None
    row_losses: Tensor | None = None


class CifeForExplanationGeneration(PreTrainedModel, GenerationMixin):
    config: CifeConfig
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = False  # the loss is a plain mean
    _supports_sdpa = True
    _no_split_modules = ["BartEncoderLayer", "BartDecoderLayer"]  # noqa: RUF012
    _tied_weights_keys = {  # noqa: RUF012
        f"{BASE_PREFIX}{layer}.weight": f"{BASE_PREFIX}model.shared.weight"
        for layer in ("lm_head", "model.encoder.embed_tokens", "model.decoder.embed_tokens")
    }

    def __init__(self, config: CifeConfig) -> None:
        super().__init__(config)
        text: Any = config.text_config
        hidden = text.d_model
        self.backbone = _backbone(config)
        self.ivod = Ivod(config.region_size, len(config.object_labels), config.num_categories, config.confounder_weight)
        self.category_tokens = nn.Buffer(torch.full((config.num_categories, TOKENS_PER_CATEGORY), text.pad_token_id))
        self.region_projection = nn.Linear(config.region_size, hidden, bias=False)
        self.ieam = Ieam(
            hidden,
            config.num_rationales,
            config.rationale_size,
            config.aspect_prior,
            config.ieam_heads,
            config.ieam_dropout,
            pooled=config.ieam_reading == "prototypes",
        )
        self.reader = Reader(hidden, text.vocab_size)
        self.verdict_embedding = nn.Embedding(len(Verdict), hidden)
        self.reason_embedding = nn.Embedding(len(Reason), hidden)
        self.style_embedding = nn.Embedding(2, hidden)  # 1: as the annotations are written; 0: quoting the evidence
        nn.init.normal_(self.region_projection.weight, std=1e-3)
        for embedding in (self.verdict_embedding, self.reason_embedding, self.style_embedding):
            nn.init.normal_(embedding.weight, std=0.04)
        if config.frame_size:
            self.frame_projection = nn.Linear(config.frame_size, hidden, bias=False)
            nn.init.normal_(self.frame_projection.weight, std=0.04)
        self.generation_config = _default_decoding(text)
        self.post_init()
        if config.lora_rank:
            lora = LoraConfig(r=config.lora_rank, lora_alpha=config.lora_alpha, target_modules=LORA_TARGETS)
            inject_adapter_in_model(lora, self.backbone.bart)
            self._keys_to_ignore_on_save = {
                k for k in self.state_dict() if k.startswith(BASE_PREFIX) and "lora_" not in k
            }
        self._freeze()

    def _freeze(self) -> None:
        """Explanations train neither the base model under LoRA nor IVOD, which only labelled boxes can train."""
        for name, parameter in self.named_parameters():
            parameter.requires_grad_(not (name in (self._keys_to_ignore_on_save or ()) or name.startswith("ivod.")))

    def _init_weights(self, module: nn.Module) -> None:
        """Each module sets its own starting weights, several of them to zero or the identity."""

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        segment_ids: Tensor,
        word_ids: Tensor,
        token_categories: Tensor,
        region_features: Tensor,
        region_probabilities: Tensor,
        frame_features: Tensor,
        similarities: Tensor,
        suspicions: Tensor,
        familiar: Tensor,
        abstain: Tensor,
        labels: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        conditions: Tensor | None = None,
        class_labels: Tensor | None = None,
        own_rows: Tensor | None = None,
        label_count: Tensor | None = None,
    ) -> CifeOutput:
        """The arguments up to `abstain` come from `CifeProcessor`.

        Args:
            labels: The reference explanation. It reaches the decoder alone.
            conditions: (B, 2), the `Verdict` and `Reason` to explain. By default, the model's own.
            class_labels: 0 for an honest post, else 1 + its aspect.
            own_rows: Each training row's entry in the aspect dictionary, which is hidden from it, or -1.
            label_count: What to divide the tokens' losses by. By default, their number in this batch.
        """
        embeddings, categories = self._embed(
            input_ids, segment_ids, token_categories, region_features, region_probabilities
        )
        embeddings = self._add_frames(embeddings, segment_ids, frame_features)
        encoded = self.backbone(Tokens(embeddings, attention_mask, segment_ids, word_ids, categories))
        memory = encoded.states  # F: (B, S, D)

        state_logits = self.reader(encoded.states, encoded.segments)
        reader_logits = (state_logits.detach() + self.reader.word_logits(input_ids, segment_ids, similarities)) / 2
        judgement = decide(self.config, reader_logits, suspicions, familiar, abstain)

        uses_ieam = self.config.use_ieam and self.config.num_rationales
        if uses_ieam:
            memory = memory + self.ieam(memory, own_rows)  # F + E_I
        if self.config.use_verdict:
            memory = memory + self._condition(judgement, conditions, familiar)[:, None]

        bart, losses, logits, row_losses = self.backbone.bart, [], None, None
        if labels is not None and decoder_input_ids is None:
            decoder_input_ids = bart.prepare_decoder_input_ids_from_labels(labels)
        if decoder_input_ids is not None:
            attending = self.backbone.attending_to(memory, encoded.mask)
            logits = bart(**attending, decoder_input_ids=decoder_input_ids, use_cache=False).logits
        if labels is not None and logits is not None:
            row_losses = weighted = _cross_entropy(logits.flatten(0, 1), labels.flatten()).view_as(labels).sum(1)
            if uses_ieam and self.config.ieam_reading == "reweighted" and own_rows is not None:
                weighted = row_losses * self.ieam.row_weights(own_rows)
            losses.append(weighted.sum() / (labels.ne(IGNORE).sum() if label_count is None else label_count))
        if class_labels is not None and self.config.use_verdict:
            losses.append(self.config.reader_loss_weight * _cross_entropy(state_logits, class_labels).mean())
        loss = sum(losses, encoded.loss) if losses else None
        verdict = judgement.scores, judgement.aspect_scores, judgement.verdicts
        return CifeOutput(loss, logits, *verdict, memory, encoded.mask, row_losses)

    def recognise(self, features: Tensor, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """Regions' features and class probabilities after IVOD, or the detector's own with IVOD off."""
        features, probabilities = features.to(self.dtype), probabilities.to(self.dtype)
        if not self.config.use_ivod:
            return features, probabilities
        features, logits = self.ivod(features, probabilities)
        return features, logits.softmax(-1)

    def _embed(
        self, input_ids: Tensor, segment_ids: Tensor, categories: Tensor, features: Tensor, probabilities: Tensor
    ) -> tuple[Tensor, Tensor]:
        """X = {T, X_I, A}, and each token's category. An object slot with no category holds the post's next region."""
        embed: Any = self.backbone.bart.get_input_embeddings()
        is_token = self.category_tokens.ne(embed.padding_idx)[..., None]
        words = (embed(self.category_tokens) * is_token).sum(1) / is_token.sum(1).clamp(min=1)  # (N, D)
        means = self.ivod.disentangle(self.ivod.dictionary) * (self.ivod.counts > 0)[:, None] * self.config.use_ivod
        named = (segment_ids == Segment.OBJECTS) & (categories >= 0)
        seen = (segment_ids == Segment.OBJECTS) & (categories < 0)
        embeddings, categories = embed(input_ids).clone(), categories.clone()
        embeddings[named] = (words + self.region_projection(means))[categories[named]].to(embeddings.dtype)
        if seen.any():
            present = probabilities.sum(-1) > 0  # (B, K)
            features, probabilities = self.recognise(features[present], probabilities[present])
            mixture = self.ivod.to_categories(probabilities)  # (regions, N)
            embeddings[seen] = (mixture @ words + self.region_projection(features)).to(embeddings.dtype)
            categories[seen] = mixture.argmax(-1)
        return embeddings, categories

    def _add_frames(self, embeddings: Tensor, segment_ids: Tensor, features: Tensor) -> Tensor:
        if not (slots := segment_ids == Segment.FRAMES).any():
            return embeddings
        if (width := features.shape[-1]) != self.config.frame_size:
            raise InputError(f"the frame features are {width} wide, and this model takes {self.config.frame_size}")
        present = torch.arange(features.shape[1], device=slots.device) < slots.sum(1, keepdim=True)  # (B, T)
        frames = self.backbone.enhance(self.frame_projection(features.to(self.dtype)), present)
        return embeddings.index_put((slots,), frames[present].to(embeddings.dtype))

    def _condition(self, judgement: Judgement, conditions: Tensor | None, familiar: Tensor) -> Tensor:
        verdicts, reasons = (judgement.verdicts, judgement.reasons) if conditions is None else conditions.unbind(-1)
        annotated = familiar & (reasons <= Reason.CA)
        if conditions is None and not self.config.explains_honest_posts:
            verdicts = torch.full_like(verdicts, Verdict.MISLEADING)  # the only verdict that its decoder has seen
        return (
            self.verdict_embedding(verdicts) + self.reason_embedding(reasons) + self.style_embedding(annotated.long())
        )

    @torch.no_grad()
    def generate(self, input_ids: Tensor | None = None, **kwargs: Any) -> Any:  # type: ignore[override]
        """Explain the model's own verdict. It takes the processor's output and any option of `transformers`."""
        return self.explain(input_ids=input_ids, **kwargs)[1]

    @torch.no_grad()
    def explain(self, grounded: bool | None = None, **kwargs: Any) -> tuple[CifeOutput, Any]:
        """The verdict and the generated explanation, from one pass of the encoder."""
        if missing := [name for name in POST_INPUTS if kwargs.get(name) is None]:
            raise InputError(f"generate() takes all that CifeProcessor returns, and lacks {', '.join(missing)}")
        post = {name: kwargs.pop(name) for name in POST_INPUTS}
        for answer in ("labels", "conditions", "class_labels", "own_rows"):
            kwargs.pop(answer, None)
        output = self(**post)
        processors = LogitsProcessorList(kwargs.pop("logits_processor", None) or [])
        if self.config.use_grounding if grounded is None else grounded:
            processors.append(Grounded(post["input_ids"], token_bytes(self.config.base_model)))
        self.backbone.bart.generation_config = _adapt_defaults(self.generation_config, kwargs)
        return output, self.backbone.bart.generate(
            **self.backbone.attending_to(output.memory, output.memory_mask), logits_processor=processors, **kwargs
        )

    @classmethod
    def from_base(cls, config: CifeConfig) -> Self:
        """An untrained model on the pretrained base, with empty dictionaries."""
        # Dropout inside attention and the feed-forward layers rules out the fused kernels, and is slow on a CPU.
        config.text_config = fetch(AutoConfig, config.base_model, attention_dropout=0.0, activation_dropout=0.0)
        if (kind := config.text_config.model_type) != "bart":
            raise InputError(f"{config.base_model}: {config.backbone} needs a BART model, and this is {kind}")
        config.frame_size = fetch(AutoConfig, config.frame_encoder).num_features if config.frame_encoder else 0
        model = cls(config)
        model.load_state_dict(base_weights(config, model.state_dict()), strict=False)
        return model

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], *args: Any, config: Any = None, **kwargs: Any) -> Any:  # type: ignore[override]
        """Load a checkpoint, over its base model if it holds only LoRA and the CIFE modules."""
        hub = {option: kwargs.pop(option) for option in HUB_OPTIONS if option in kwargs}
        place = hub | {option: kwargs.pop(option) for option in ("revision", "subfolder") if kwargs.get(option)}
        if not isinstance(config, CifeConfig):
            config, kwargs = CifeConfig.from_pretrained(config or name, return_unused_kwargs=True, **place, **kwargs)
        weights = read_weights(str(name), **place)
        if config.lora_rank:
            weights = base_weights(config, weights, **hub) | weights
        wants_report = kwargs.pop("output_loading_info", False)
        kwargs.setdefault("generation_config", GenerationConfig.from_pretrained(name, **place))
        load: Any = super().from_pretrained
        model, report = load(None, *args, config=config, state_dict=weights, output_loading_info=True, **kwargs)
        if missing := sorted(report["missing_keys"]):
            raise InputError(f"{name}: the checkpoint lacks {len(missing)} weights, such as {missing[0]}")
        model._freeze()
        model.name_or_path = model.config.name_or_path = str(name)
        return (model, report) if wants_report else model


def _cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits, targets, ignore_index=IGNORE, reduction="none")


def _backbone(config: CifeConfig) -> Seq2Seq:
    text: Any = config.text_config
    if config.backbone == "mrgt":
        return Mrgt(text, config.use_graph, config.graph_gate)
    return Haav(text, config.view_dropout) if config.backbone == "haav" else Amfm(text)


def _default_decoding(text: Any) -> GenerationConfig:
    return GenerationConfig(
        decoder_start_token_id=text.decoder_start_token_id,
        bos_token_id=text.bos_token_id,
        forced_bos_token_id=text.bos_token_id,
        eos_token_id=text.eos_token_id,
        pad_token_id=text.pad_token_id,
        max_length=160,
    )


def _adapt_defaults(defaults: GenerationConfig, options: dict[str, Any]) -> GenerationConfig:
    """The default decoding, less what the caller's options rule out: a streamer or sampling takes no beams."""
    settings = defaults.to_diff_dict()
    single = options.get("streamer") is not None or options.get("do_sample")
    if options.get("num_beams", 1 if single else defaults.num_beams) == 1:
        settings.update(num_beams=1, length_penalty=None, early_stopping=None)
    if "max_new_tokens" in options:
        settings.pop("max_length", None)
    return GenerationConfig(**settings)
