"""CIFE: a base model between two causal interventions, with a verdict that its explanation follows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import GenerationConfig, GenerationMixin, LogitsProcessorList
from transformers.utils import ModelOutput, can_return_tuple

from .core.errors import InputError
from .core.labels import FAULTS, IGNORE, Doubt, Part, Point, Reason, Segment, Verdict
from .encoding.briefs import INSTEAD_TOKENS
from .encoding.padding import OWN_INPUTS, VECTORS
from .encoding.posts import POST_INPUTS
from .model.backbones import BACKBONES
from .model.backbones.base import Adjustment, Encoded, Tokens
from .model.briefing import Choice, choose
from .model.choosing import keep_chosen
from .model.correcting import corrected
from .model.grounding import Grounded, token_bytes
from .model.ieam import Ieam
from .model.ivod import Ivod
from .model.judge import Judge
from .model.loading import CifePreTrainedModel
from .model.migration import starters_settings
from .model.reader import Reader, with_reader
from .model.reading import Bench, Reading, by_language, judge_loss, read_posts, unread
from .model.stand_ins import Quotations, with_quotations, with_stand_ins
from .model.verdict import Judgement, Scales, no_verdict
from .runtime.pretrained import load_tokenizer

TOKENS_PER_CATEGORY = 4
PROPOSALS = 5  # of a correction


@dataclass
class CifeOutput(ModelOutput):
    """`logits` are the explanation's. With the hidden states comes `memory`, which is `F + E_I` and the condition.

    `row_losses` is each explanation's cross-entropy, summed over its tokens. `doubts` has the `Doubt` of an unsure
    verdict, and `findings` (B, C) each claim's `Finding`. The other fields on claims are those of `Reading`. The
    explanation quotes the passage `leads`.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    scores: Tensor | None = None
    aspect_scores: Tensor | None = None
    verdicts: Tensor | None = None
    memory: Tensor | None = None
    memory_mask: Tensor | None = None
    row_losses: Tensor | None = None
    doubts: Tensor | None = None
    findings: Tensor | None = None
    word_scores: Tensor | None = None
    passage_scores: Tensor | None = None
    instead_scores: Tensor | None = None
    wrong: Tensor | None = None
    in_rest: Tensor | None = None
    rest_findings: Tensor | None = None
    rest_passage_scores: Tensor | None = None
    leads: Tensor | None = None
    encoder_hidden_states: tuple[Tensor, ...] | None = None
    encoder_attentions: tuple[Tensor, ...] | None = None
    decoder_hidden_states: tuple[Tensor, ...] | None = None
    decoder_attentions: tuple[Tensor, ...] | None = None
    cross_attentions: tuple[Tensor, ...] | None = None
    hidden_states: tuple[Tensor, ...] | None = None  # this and the next are a vision-language model's
    attentions: tuple[Tensor, ...] | None = None


@dataclass
class _Judged(Adjustment):
    encoded: Encoded
    state_logits: Tensor
    judgement: Judgement

    def output(self, reading: Reading, choices: list[Choice], with_memory: bool | None, **fields: Any) -> CifeOutput:
        if with_memory:
            fields |= {"memory": self.encoded.states + self.residual + self.condition, "memory_mask": self.encoded.mask}
        return CifeOutput(
            **{name: value for name, value in vars(reading).items() if name != "judgement"},
            leads=reading.rest_findings.new_tensor([choice.passage for choice in choices]),
            scores=self.judgement.scores,
            aspect_scores=self.judgement.aspect_scores,
            verdicts=self.judgement.verdicts,
            doubts=self.judgement.doubts,
            findings=self.judgement.findings,
            **fields,
        )


class CifeForExplanationGeneration(CifePreTrainedModel, GenerationMixin):
    accepts_loss_kwargs = False  # the loss is a plain mean

    def build(self, base: Any) -> None:
        config, words = self.config, base.get_input_embeddings()
        hidden = words.embedding_dim
        self.backbone = BACKBONES[config.backbone](base, config)
        self.ivod = Ivod(config.region_size, len(config.object_labels), config.num_categories, config.confounder_weight)
        self.ivod.requires_grad_(False)  # only labelled boxes can train it
        blank = torch.full((config.num_categories, TOKENS_PER_CATEGORY), config.pad_token_id or 0)
        self.category_tokens = nn.Buffer(blank)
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
        self.reader = Reader(hidden, config.text_config.get_text_config().vocab_size)  # type: ignore[union-attr]
        if config.use_verdict:
            self.judge, self.scales = Judge(config), Scales()  # no gradient of an explanation reaches these
            config.multilingual = starters_settings(is_multilingual=True) | (config.multilingual or {})
            with torch.random.fork_rng([]):  # a seed gives the rest the same weights whatever its shape
                self.multilingual_judge, self.multilingual_scales = Judge(config, is_multilingual=True), Scales()
        self.verdict_embedding = nn.Embedding(len(Verdict), hidden)
        self.reason_embedding = nn.Embedding(len(Reason), hidden)
        self.style_embedding = nn.Embedding(2, hidden)  # 1: as the annotations are written; 0: quoting the evidence
        nn.init.normal_(self.region_projection.weight, std=1e-3)
        for embedding in (self.verdict_embedding, self.reason_embedding, self.style_embedding):
            nn.init.normal_(embedding.weight, std=0.04)
        self.frame_projection = nn.Linear(config.frame_size, hidden, bias=False) if config.frame_size else None
        if self.frame_projection:
            nn.init.normal_(self.frame_projection.weight, std=0.04)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        segment_ids: Tensor | None = None,
        word_ids: Tensor | None = None,
        token_categories: Tensor | None = None,
        choice_ids: Tensor | None = None,
        region_features: Tensor | None = None,
        region_probabilities: Tensor | None = None,
        frame_features: Tensor | None = None,
        claim_ids: Tensor | None = None,
        claim_mask: Tensor | None = None,
        claim_parts: Tensor | None = None,
        claim_clauses: Tensor | None = None,
        claim_quotations: Tensor | None = None,
        captions: Tensor | None = None,
        signals: Tensor | None = None,
        leads: Tensor | None = None,
        similarities: Tensor | None = None,
        annotated: Tensor | None = None,
        abstain: Tensor | None = None,
        multilingual: Tensor | None = None,
        foreign: Tensor | None = None,
        pixel_values: Tensor | None = None,
        pixel_attention_mask: Tensor | None = None,
        image_grid_thw: Tensor | None = None,
        mm_token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        classes: Tensor | None = None,
        conditions: Tensor | None = None,
        own_rows: Tensor | None = None,
        token_counts: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> CifeOutput:
        """The arguments up to `labels` come from `CifeProcessor`, the last four for a vision-language model alone.

        Args:
            labels: The reference explanation. It reaches neither F nor the verdict.
            classes: 0 for an honest post, else 1 + its aspect. They train the judge and the reader.
            conditions: (B, 2), the `Verdict` and `Reason` to explain. By default by `classes`, or the model's own.
            own_rows: Each training row's entry in the aspect dictionary, which is hidden from it, or -1.
            token_counts: (B,), each what to divide the tokens' losses by. By default, their number in this batch.
        """
        given = {name: value for name, value in locals().items() if isinstance(value, Tensor)}
        post, inputs = _take_post(given), {name: given[name] for name in OWN_INPUTS if name in given}
        asked = {"output_attentions": output_attentions, "output_hidden_states": output_hidden_states}
        asked = {
            name: True for name, value in asked.items() if (getattr(self.config, name) if value is None else value)
        }
        if labels is not None and decoder_input_ids is None:
            decoder_input_ids = self.prepare_decoder_input_ids_from_labels(labels)
        conditions = _conditions(classes) if conditions is None and classes is not None else conditions

        # IVOD names the objects. The judge reads them with each claim, and its heads read F + E_I: the verdict.
        objects = self.name_objects(post["region_features"], post["region_probabilities"])
        reading, choices = self._judge(post, objects)
        # The base model reads the findings with X_I, IEAM adjusts its F too, and the decoder argues the verdict.
        kept, inputs, _ = self._keep(post, inputs, choices)
        tokens = replace(self._embed(kept), asked=asked)  # type: ignore[arg-type]
        adjust = partial(self._adjust, kept, reading.judgement, conditions, own_rows)
        with self.backbone.showing_attention("output_attentions" in asked):
            judged, logits = self.backbone.decode(tokens, adjust, decoder_input_ids, **inputs)

        losses, row_losses = [], None
        if labels is not None and logits is not None:
            row_losses = weighted = _cross_entropy(logits.flatten(0, 1), labels.flatten()).view_as(labels).sum(1)
            if self.config.has_ieam and self.config.ieam_reading == "reweighted" and own_rows is not None:
                weighted = row_losses * self.ieam.row_weights(own_rows).to(row_losses)
            count = labels.ne(IGNORE).sum().clamp(min=1) if token_counts is None else token_counts.mean()
            losses.append((weighted.sum() / count).to(objects.device))
        if classes is not None and self.config.use_verdict:
            losses.append(self.config.reader_loss_weight * _cross_entropy(judged.state_logits, classes).mean())
            losses += [judge_loss(*own) for own in by_language(self.bench, post | {"classes": classes}, objects)]
        fields = {
            "loss": sum(losses, judged.encoded.loss) if losses else None,
            "logits": logits,
            "row_losses": row_losses,
        }
        return judged.output(reading, choices, "output_hidden_states" in asked, **fields, **tokens.recorded)

    def prepare_decoder_input_ids_from_labels(self, labels: Tensor) -> Tensor:
        shifted = nn.functional.pad(labels[:, :-1], (1, 0), value=self.generation_config.decoder_start_token_id or 0)
        return shifted.masked_fill(shifted == IGNORE, self.config.pad_token_id or 0)

    @torch.no_grad()
    def generate(self, input_ids: Tensor | None = None, **kwargs: Any) -> Any:  # type: ignore[override]
        """Explain the model's own verdict. It takes the processor's output and any option of `transformers`."""
        return self.explain(input_ids=input_ids, **kwargs)[1]

    def explain(self, **kwargs: Any) -> tuple[CifeOutput, Any]:
        """The verdict and the generated explanation, from one reading of the post."""
        return self.explain_choices(**kwargs)[:2]

    @torch.no_grad()
    def explain_choices(self, grounded: bool | None = None, **kwargs: Any) -> tuple[CifeOutput, Any, list[Choice]]:
        """The same, and what each explanation was written from, with the correction of any wrong words."""
        post = _take_post(kwargs)
        for answer in ("labels", "decoder_input_ids", "conditions", "classes", "own_rows", "token_counts"):
            kwargs.pop(answer, None)
        objects = self.name_objects(post["region_features"], post["region_probabilities"])
        reading, choices = self._judge(post, objects)
        if any(can_correct := self._can_correct(post, choices)):
            shown = {name: value for name, value in kwargs.items() if isinstance(value, Tensor)}  # a model's pictures
            choices = self._correct(post | {"objects": objects}, shown, reading, choices, can_correct)
        grounded = self.config.use_grounding if grounded is None else grounded
        judged, generated = self._write(post, kwargs, reading.judgement, choices, grounded)
        return judged.output(reading, choices, kwargs.get("output_hidden_states")), generated, choices

    @torch.no_grad()
    def read(self, **post: Tensor) -> Reading:
        """The judge's verdict alone, with no explanation."""
        return self._judge(post, self.name_objects(post["region_features"], post["region_probabilities"]))[0]

    def bench(self, is_multilingual: bool = False) -> Bench:
        if is_multilingual:
            return Bench(self.config.judging(True), self.multilingual_judge, self.multilingual_scales)
        return Bench(self.config, self.judge, self.scales)

    def recognise(self, features: Tensor, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """Regions' features and class probabilities after IVOD, or the detector's own with IVOD off."""
        features, probabilities = features.to(self.ivod.confounders), probabilities.to(self.ivod.confounders)
        if not self.config.use_ivod:
            return features, probabilities
        features, logits = self.ivod(features, probabilities)
        return features, logits.softmax(-1)

    def name_objects(self, region_features: Tensor, region_probabilities: Tensor) -> Tensor:
        """(..., K, classes): what IVOD takes each region for, post by post so that no batch changes it."""
        if region_features.ndim > 2:
            return torch.stack(list(map(self.name_objects, region_features, region_probabilities)))
        objects = self.ivod.confounders.new_zeros(len(region_features), len(self.config.object_labels)).float()
        if (present := region_probabilities.any(-1)).any():
            objects[present] = self.recognise(region_features[present], region_probabilities[present])[1].float()
        return objects

    def _judge(self, post: dict[str, Tensor], objects: Tensor) -> tuple[Reading, list[Choice]]:
        if self.config.use_verdict:
            reading = read_posts(self.bench, post, objects)
            return reading, [choose(reading, post, row) for row in range(len(objects))]
        subjects = post["leads"][:, FAULTS.index(Reason.UNRELATED)].tolist()
        return unread(no_verdict(post["claim_mask"].any(-1)), post), [Choice(Point.MISSING, 0, own) for own in subjects]

    def _is_brief(self, post: dict[str, Tensor]) -> Tensor:
        config = self.config
        return ~post["annotated"] & (config.explains_findings and config.use_verdict and not config.use_reader)

    def _can_correct(self, post: dict[str, Tensor], choices: list[Choice]) -> list[bool]:
        """Some words of an English claim, but not all of it."""
        is_english, lengths = self._is_brief(post) & ~post["foreign"], post["claim_clauses"].count_nonzero(-1)
        wrong = [choice.runs.get(Part.WRONG) if choice.point == Point.CONTRADICTED else None for choice in choices]
        return [bool(run and is_english[row] and len(run[1]) < lengths[row, run[0]]) for row, run in enumerate(wrong)]

    def _keep(
        self, post: dict[str, Tensor], inputs: dict[str, Any], choices: list[Choice]
    ) -> tuple[dict[str, Tensor], dict[str, Any], Quotations]:
        """The `post` and the base model's own `inputs`, cut down to what was chosen, and what any stand-ins are for."""
        side = "left" if self.config.is_vision_language else "right"
        kept = keep_chosen(post | inputs, choices, self._is_brief(post), self.config.pad_token_id or 0, side)
        kept, quotations = with_stand_ins(kept, post["foreign"], load_tokenizer(self.config.base_model), side)
        post, inputs = ({name: kept.get(name, value) for name, value in own.items()} for own in (post, inputs))
        return post, inputs, quotations

    def _write(
        self,
        post: dict[str, Tensor],
        options: dict[str, Any],
        judgement: Judgement,
        choices: list[Choice],
        grounded: bool,
    ) -> tuple[_Judged, Any]:
        post, options, quotations = self._keep(post, options, choices)
        processors = LogitsProcessorList(options.pop("logits_processor", None) or [])
        if grounded or any(quotations):
            pieces = token_bytes(self.config.base_model, self.get_input_embeddings().num_embeddings)
            processors.append(Grounded(post["input_ids"], post["segment_ids"], pieces))
        self.backbone.base.generation_config = _adapt_defaults(self.generation_config, options)
        adjust = partial(self._adjust, post, judgement, None, None)
        judged, generated = self.backbone.generate(self._embed(post), adjust, logits_processor=processors, **options)
        if not any(quotations):
            return judged, generated
        tokenizer = load_tokenizer(self.config.base_model)
        whole = with_quotations(getattr(generated, "sequences", generated), quotations, tokenizer)
        return judged, whole if isinstance(generated, Tensor) else replace(generated, sequences=whole)

    def _correct(
        self,
        post: dict[str, Tensor],
        inputs: dict[str, Any],
        reading: Reading,
        choices: list[Choice],
        can_correct: list[bool],
    ) -> list[Choice]:
        """The decoder proposes words in place of the wrong ones, and the judge reads the claim with them."""
        asked = [
            replace(choice, point=Point.CORRECTION, runs={p: run for p, run in choice.runs.items() if p == Part.WRONG})
            for choice in choices
        ]
        options = inputs | {"num_beams": PROPOSALS, "num_return_sequences": PROPOSALS, "length_penalty": 0}
        options |= {"do_sample": False, "max_new_tokens": INSTEAD_TOKENS}
        options |= {"output_scores": True, "return_dict_in_generate": True}
        written = self._write(post, options, reading.judgement, asked, True)[1]
        texts = load_tokenizer(self.config.base_model).batch_decode(written.sequences, skip_special_tokens=True)
        beams = list(zip(map(str.strip, texts), written.sequences_scores.exp().tolist(), strict=True))
        post = post | {"findings": reading.judgement.findings, "instead_scores": reading.instead_scores}
        return [
            corrected(
                self.config,
                self.judge,
                choice,
                {name: value[row] for name, value in post.items()},
                beams[row * PROPOSALS :][:PROPOSALS],
            )
            if can_correct[row]
            else choice
            for row, choice in enumerate(choices)
        ]

    def _embed(self, post: dict[str, Tensor]) -> Tokens:
        """X = {T, X_I, A}. An object slot with no category holds the post's next region."""
        embed, segments = self.backbone.base.get_input_embeddings(), post["segment_ids"]
        embeddings, categories = embed(post["input_ids"]).clone(), post["token_categories"].clone()
        is_token = self.category_tokens.ne(self.config.pad_token_id or 0)[..., None]
        words = (embed(self.category_tokens) * is_token).sum(1) / is_token.sum(1).clamp(min=1)  # (N, D)
        means = self.ivod.disentangle(self.ivod.dictionary) * (self.ivod.counts > 0)[:, None] * self.config.use_ivod
        slots = (segments == Segment.OBJECTS) & self.config.has_object_words
        named, seen = slots & (categories >= 0), slots & (categories < 0)
        embeddings[named] = (words + self.region_projection(means))[categories[named]].to(embeddings.dtype)
        if seen.any():
            present = post["region_probabilities"].sum(-1) > 0  # (B, K)
            features, shares = self.recognise(post["region_features"][present], post["region_probabilities"][present])
            mixture = self.ivod.to_categories(shares)  # (regions, N)
            embeddings[seen] = (mixture @ words.to(mixture) + self.region_projection(features)).to(embeddings.dtype)
            categories[seen] = mixture.argmax(-1)
        embeddings = self._add_frames(embeddings, segments, post["frame_features"])
        return Tokens(post["input_ids"], embeddings, post["attention_mask"], segments, post["word_ids"], categories)

    def _add_frames(self, embeddings: Tensor, segment_ids: Tensor, features: Tensor) -> Tensor:
        if not (slots := segment_ids == Segment.FRAMES).any():
            return embeddings
        if (width := features.shape[-1]) != self.config.frame_size or not self.frame_projection:
            raise InputError(f"the frame features are {width} wide, and this model takes {self.config.frame_size}")
        present = torch.arange(features.shape[1], device=slots.device) < slots.sum(1, keepdim=True)  # (B, T)
        frames = self.backbone.enhance(self.frame_projection(features.to(self.ivod.confounders)), present)
        return embeddings.index_put((slots,), frames[present].to(embeddings.dtype))

    def _adjust(
        self,
        post: dict[str, Tensor],
        judgement: Judgement,
        conditions: Tensor | None,
        own_rows: Tensor | None,
        encoded: Encoded,
    ) -> _Judged:
        """From F: the reader's say, E_I, and the condition that makes the explanation argue the verdict."""
        states = encoded.states.to(self.ivod.confounders.dtype)  # F: (B, S, D)
        state_logits = self.reader(states, encoded.segments)
        if self.config.use_verdict and self.config.use_reader:
            word_logits = self.reader.word_logits(post["input_ids"], post["segment_ids"], post["similarities"])
            is_readable = (post["abstain"] != Doubt.NOT_UNDERSTOOD) & ~post["multilingual"]
            judgement = with_reader(self.config, judgement, (state_logits.detach() + word_logits) / 2, is_readable)

        nothing = torch.zeros_like(states)
        residual = self.ieam(states, own_rows) if self.config.has_ieam else nothing
        condition = (
            self._condition(judgement, conditions, post["annotated"]) if self.config.use_verdict else nothing[:, 0]
        )
        return _Judged(residual, condition[:, None], encoded, state_logits, judgement)

    def _condition(self, judgement: Judgement, conditions: Tensor | None, annotated: Tensor) -> Tensor:
        verdicts, reasons = (judgement.verdicts, judgement.reasons) if conditions is None else conditions.unbind(-1)
        if conditions is None:
            annotated = annotated | self.config.use_reader | (not self.config.explains_honest_posts)
        annotated = annotated & (reasons <= Reason.CA)
        if conditions is None and not self.config.explains_honest_posts:
            verdicts = torch.full_like(verdicts, Verdict.MISLEADING)  # the only verdict that its decoder has seen
        return (
            self.verdict_embedding(verdicts) + self.reason_embedding(reasons) + self.style_embedding(annotated.long())
        )


def _take_post(inputs: dict[str, Any]) -> dict[str, Tensor]:
    if missing := [name for name in POST_INPUTS if inputs.get(name) is None]:
        raise InputError(f"the model takes all that CifeProcessor returns, and lacks {', '.join(missing)}")
    post = {name: inputs.pop(name) for name in POST_INPUTS}
    return post | {
        name: post[name].new_zeros(len(post[name]), 0, 0).float() for name in VECTORS if not post[name].numel()
    }


def _conditions(classes: Tensor) -> Tensor:
    fault = torch.stack([torch.full_like(classes, Verdict.MISLEADING), classes - 1], dim=-1)
    return torch.where(classes[:, None] > 0, fault, classes.new_tensor([Verdict.CONSISTENT, Reason.NONE]))


def _cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits.to(targets.device), targets, ignore_index=IGNORE, reduction="none")


def _adapt_defaults(defaults: GenerationConfig, options: dict[str, Any]) -> GenerationConfig:
    """The default decoding, less what the caller's options rule out: a streamer or sampling takes no beams."""
    given = options.pop("generation_config", None)
    settings = defaults.to_diff_dict() | (given.to_diff_dict() if given else {})
    single = options.get("streamer") is not None or options.get("do_sample")
    if options.get("num_beams", 1 if single else settings.get("num_beams")) == 1:
        settings.update(num_beams=1, length_penalty=None, early_stopping=None)
    if options.get("max_new_tokens"):
        settings.pop("max_length", None)
    return GenerationConfig(**settings | {"use_cache": True})
