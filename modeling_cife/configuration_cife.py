"""The settings of a CIFE model."""

from copy import copy
from typing import Any

from huggingface_hub.dataclasses import strict
from transformers import AutoConfig, PreTrainedConfig
from transformers.configuration_utils import SubConfigSpec

from .core.errors import InputError
from .core.formats import CHECKPOINT_VERSION, check_format
from .hub.sharing import Shareable
from .runtime import pretrained

CHOICES = {
    "backbone": ("mrgt", "haav", "amfm", "vision_language"),
    "ieam_reading": ("entries", "prototypes", "reweighted"),
}
JUDGE_SHAPE = ("judge_model", "judge_hidden_size", "judge_intermediate_size", "judge_layers", "judge_rank")
CUT_OFFS = ("misleading_above", "doubted_above", "supported_above", "confirmed_above", "heard_above")


@strict
class CifeConfig(Shareable, PreTrainedConfig):
    """
    Args:
        backbone: `mrgt`, `haav` or `amfm` on a BART, or `vision_language` for LLaVA, Qwen2-VL and SmolVLM.
        base_model: The pretrained model, as `repository`, `repository@revision` or a folder.
        text_config: Its architecture. `CifeForExplanationGeneration.from_base` fills it in, and the next two.
        trained_on: What `base_model` was in training. It may since have been pointed at a copy.
        base_digest: Tells that model from others of its shape.
        lora_rank: With 0 the whole base model is trained and saved. Otherwise a checkpoint leaves it out.
        holds_base: Whether a checkpoint holds the base model even so, because its weights were changed.
        num_embeddings: The size to which the base model's vocabulary was changed, if it was.
        detector: The detector that the object dictionary and the predictor were built for.
        region_size: The width of that detector's region features.
        object_labels: That detector's classes.
        num_categories: N, the size of the object dictionary Z.
        category_prior: P(z_i). `None` is 1 / N.
        confounder_scale: Multiplies the expected confounder, which the prior alone makes tiny.
        num_rationales: U, the training rows in the aspect dictionary C.
        aspect_prior: How much CD, ST, SV and CA each count in IEAM's adjustment.
        ieam_reading: IEAM attends to C's `entries`, or to one of `prototypes` for each aspect. `reweighted` attends to
            the entries, and also weights the training loss so that each aspect counts by its prior.
        graph_gate: The starting value of the learned gate on MRGT's relation graph. `None` is no gate.
        view_dropout: HAAV's dropout of channels, tokens and views.
        frame_encoder: The timm model whose frame features are part of the input, if any. `frame_size` is their width.
        use_verdict: Whether there is a verdict for the decoder to follow. If not, every verdict is `unsure`.
        use_grounding: Whether names, numbers and quotations are held to the input while decoding.
        judge_model: The judge's entailment model, a DeBERTa-v3 or XLM-RoBERTa. `from_base` fills in its two sizes.
        judge_layers: How many of its top layers have the judge's adapter, whose rank is `judge_rank`.
        misleading_above: The score over which a post is accused. This and the next four are fitted on validation.
        doubted_above: The score over which a post is not cleared.
        supported_above: The probability over which a claim holds, but for a name, place or date.
        confirmed_above: The probability over which it holds in every detail.
        heard_above: The match over which a quotation counts as heard.
        multilingual: The judge's settings above, from `judge_model` on, as they are for posts in other languages.
        use_reader: Whether the reader joins the judge, on every post, and fakes are explained as the annotations are.
        reader_loss_weight: The weight of the verdict and aspect loss beside the explanation loss.
        reader_judges: Whether the training rows held both honest posts and fakes, so that the reader knows verdicts.
        explains_honest_posts: Whether training held any honest post. If not, every verdict is `unsure`.
        explains_findings: Whether its decoder learned to write from the judge's findings. If not, it reads the clip.
        reader_above: With `use_reader`, the score over which a post is accused. Under 1 less that, it is cleared.
        verdict_weights: With `use_reader`, the weights of the reader's and the judge's log-odds, and a bias.
    """

    model_type = "cife"
    sub_configs_defaults = {"text_config": SubConfigSpec(config_class=AutoConfig, model_type="bart")}  # noqa: RUF012
    # The Trainer gathers what is left, which is the logits.
    keys_to_ignore_at_inference = [  # noqa: RUF012
        *("scores", "aspect_scores", "verdicts", "row_losses", "doubts", "findings", "word_scores", "passage_scores"),
        *("instead_scores", "wrong", "in_rest", "rest_findings", "rest_passage_scores", "leads"),
    ]

    format_version: int = CHECKPOINT_VERSION
    backbone: str = "mrgt"
    base_model: str = pretrained.BART
    text_config: dict | PreTrainedConfig | None = None
    trained_on: str = ""
    base_digest: str = ""
    lora_rank: int = 16
    lora_alpha: int = 32
    holds_base: bool = False
    num_embeddings: int = 0
    use_graph: bool = True
    graph_gate: float | None = 0.1
    view_dropout: float = 0.1
    frame_encoder: str = ""
    frame_size: int = 0

    use_ivod: bool = True
    detector: str = pretrained.DETR
    region_size: int = 256
    object_labels: list[str] | tuple[str, ...] = ("object",)
    num_categories: int = 200
    category_prior: float | None = None
    confounder_scale: float = 200.0

    use_ieam: bool = True
    ieam_reading: str = "entries"
    num_rationales: int = 0
    rationale_size: int = 384
    aspect_prior: list[float] | tuple[float, ...] = (0.25, 0.25, 0.25, 0.25)
    ieam_heads: int = 8
    ieam_dropout: float = 0.3

    use_verdict: bool = True
    use_grounding: bool = True
    judge_model: str = pretrained.DEBERTA
    judge_hidden_size: int = 1024
    judge_intermediate_size: int = 4096
    judge_layers: int = 12
    judge_rank: int = 16
    misleading_above: float = 0.8
    doubted_above: float = 0.4
    supported_above: float = 0.5
    confirmed_above: float = 0.5
    heard_above: float = 0.75
    multilingual: dict | None = None

    use_reader: bool = False
    reader_loss_weight: float = 0.3
    reader_judges: bool = True
    explains_honest_posts: bool = True
    explains_findings: bool = False
    reader_above: float = 0.6
    verdict_weights: list[float] | tuple[float, ...] = (1.0, 0.0, 0.0)

    is_encoder_decoder: bool = True
    tie_word_embeddings: bool = True
    pad_token_id: int | None = 1

    def __post_init__(self, **kwargs: Any) -> None:
        check_format(self.format_version, CHECKPOINT_VERSION, "The checkpoint")
        self.check_choices()
        super().__post_init__(**kwargs)

    def check_choices(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"the {name} {getattr(self, name)!r} is not one of {', '.join(choices)}")

    def judging(self, is_multilingual: bool) -> "CifeConfig":
        """The config by which such posts are judged."""
        if not is_multilingual:
            return self
        (config := copy(self)).update(self.multilingual or {})
        return config

    @property
    def saves_base(self) -> bool:
        return self.holds_base or not self.lora_rank

    @property
    def is_vision_language(self) -> bool:
        return self.backbone == "vision_language"

    @property
    def has_object_words(self) -> bool:
        """Without IVOD, BART still needs the detector's words. A vision-language model has eyes of its own."""
        return self.use_ivod or not self.is_vision_language

    @property
    def has_ieam(self) -> bool:
        return self.use_ieam and self.num_rationales > 0

    @property
    def confounder_weight(self) -> float:
        return (self.category_prior or 1 / self.num_categories) * self.confounder_scale
